"""The hashes by which repeated texts are found, and by which text is drawn at random."""

import hashlib


def likeness(source: str) -> bytes:
    """Return a hash that ignores case, spacing and punctuation, to keep duplicates from leaking."""
    letters = "".join(filter(str.isalnum, source.casefold())) or source
    return hashlib.blake2b(letters.encode(), digest_size=10).digest()


def lot(seed: int, text: str) -> bytes:
    """A random sort key that depends on nothing else, so that other text does not change it."""
    return hashlib.sha256(f"{seed} {text}".encode()).digest()
