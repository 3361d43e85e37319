"""Edit distance to a sequence of up to 64 items, with a row of the table in two machine words.

After Myers (1999). Numba does not notice a change here: clear its cache after one.
"""

import numpy as np

from shortmt.compiled import inner

ONE, ALL = np.uint64(1), ~np.uint64(0)


@inner
def next_row(
    equal: np.uint64, up: np.uint64, down: np.uint64, size: int
) -> tuple[np.uint64, np.uint64, int]:
    """`up` and `down` mark where a row rises and falls, and start as ALL and 0. `equal` marks the
    items that equal the next of the other sequence. Gives the next row, and its end's change."""
    same, last = equal | down, ONE << np.uint64(size - 1)
    zero = (((same & up) + up) ^ up) | same
    rises, falls = down | ~(zero | up), up & zero
    change = int(rises & last != 0) - int(falls & last != 0)
    rises = rises << ONE | ONE
    return falls << ONE | ~(zero | rises), rises & zero, change
