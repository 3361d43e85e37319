"""The hashes by which repeated texts are found, and by which things are drawn at random."""

import hashlib

ASCII_SIGNS = bytes(code for code in range(128) if not chr(code).isalnum())


def internal_seed(seed: int, purpose: str) -> int:
    """Hash a study's seed into a widely spaced seed for one `purpose`.

    fairseq adds the epoch or update to its seed, so seeds 1 and 2 would share random streams.
    """
    digest = hashlib.sha256(f"{purpose} {seed}".encode()).digest()
    return int.from_bytes(digest[:4]) >> 1


def fingerprint(text: str) -> bytes:
    """Return a hash so long that no two of a billion texts are likely to share it."""
    return hashlib.blake2b(text.encode(), digest_size=10).digest()


def likeness(source: str) -> bytes:
    """Return a hash that ignores case, spacing and punctuation, to keep duplicates from leaking."""
    # Bytes are deleted several times as fast as characters, and mostly nothing else has to go.
    kept = source.casefold().encode(errors="ignore").translate(None, ASCII_SIGNS).decode()
    return fingerprint((kept if kept.isalnum() else "".join(filter(str.isalnum, kept))) or source)


def lot(seed: int, text: str) -> bytes:
    """A random sort key that depends on nothing else, so that other text does not change it."""
    return hashlib.sha256(f"{seed} {text}".encode()).digest()
