"""The hash by which repeated texts are found."""

from hypothesis import example, given
from hypothesis.strategies import text

from shortmt.text.hashes import fingerprint, likeness


@given(text())
@example("„Größe“ – 3_½ İ!")
@example("…")
def test_likeness_goes_by_letters_and_digits_alone(source):
    kept = "".join(one for one in source.casefold() if one.isalnum())
    assert likeness(source) == fingerprint(kept or source)
