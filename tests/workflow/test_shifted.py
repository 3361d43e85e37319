"""Lines that are out of step are found in real systems' output, and sound files are let be."""

import shifted
from helpers import public_data


def test_only_shifted_wmt22_output_is_called_out_of_step():
    folder = public_data("wmt22")
    tried, called = shifted.measure(folder, [folder / "en-de.hyp.PROMT.de"])
    assert len(tried) == 6 * 2 and sum(tried.values()) == (3 + 3 * len(shifted.SIZES)) * 2
    for key, count in tried.items():
        kind, is_shifted, against = key
        if (kind, against) != ("only 30 lines shifted", "source"):  # The source alone may miss it.
            assert called[key] == count * is_shifted, key
