"""Bit-parallel edit distance to a sequence of up to 64 items: a table row is two 64-bit words.

After Myers (1999). Numba does not notice a change here: clear its cache after one.
"""

import numpy as np

from shortmt.compiled import inner

ONE, ALL = np.uint64(1), ~np.uint64(0)


@inner
def next_stripe(
    equal: np.uint64, up: np.uint64, down: np.uint64, size: int, before: int
) -> tuple[np.uint64, np.uint64, int]:
    """Return `size` cells of the edit-distance table's next row, and the change in the last one.

    `up` and `down` are bit masks of where the row rises and falls, and start as ALL and 0.
    `equal` marks the items that equal the next item of the other sequence. `before` is the change
    in the cell before these, which lets a longer sequence be taken in stripes of 64 items.
    """
    rose, fell = np.uint64(before > 0), np.uint64(before < 0)
    same, last = equal | down | fell, ONE << np.uint64(size - 1)
    zero = (((same & up) + up) ^ up) | same
    rises, falls = down | ~(zero | up), up & zero
    change = int(rises & last != 0) - int(falls & last != 0)
    rises = rises << ONE | rose
    return falls << ONE | fell | ~(zero | rises), rises & zero, change
