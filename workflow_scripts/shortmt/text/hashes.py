"""Which training pairs an epoch draws. Only indices are drawn: no text is copied."""

import hashlib


def internal_seed(seed: int, purpose: str) -> int:
    """Hash a study's seed into a widely spaced seed for one `purpose`.

    fairseq adds the epoch or update to its seed, so seeds 1 and 2 would share random streams.
    """
    digest = hashlib.sha256(f"{purpose} {seed}".encode()).digest()
    return int.from_bytes(digest[:4]) >> 1
