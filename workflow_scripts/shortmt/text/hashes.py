"""The hashes by which repeated texts are found, and by which text is drawn at random."""

import hashlib


def fingerprint(text: str) -> bytes:
    """Return a hash so long that no two of a billion texts are likely to share it."""
    return hashlib.blake2b(text.encode(), digest_size=10).digest()


def likeness(source: str) -> bytes:
    """Return a hash that ignores case, spacing and punctuation, to keep duplicates from leaking."""
    return fingerprint("".join(filter(str.isalnum, source.casefold())) or source)


def lot(seed: int, text: str) -> bytes:
    """A random sort key that depends on nothing else, so that other text does not change it."""
    return hashlib.sha256(f"{seed} {text}".encode()).digest()
