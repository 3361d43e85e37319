"""Rejects text whose words cannot be counted: overlong segments, and unsegmented scripts."""

import re
from collections.abc import Sequence

from shortmt.errors import UserError
from shortmt.text.languages import BLOCKS, HAN, name_of
from shortmt.text.messages import MAX_CHARACTERS
from shortmt.text.words import tokenizer

MAX_TOKENS = 2000
# A system that loops must still be scored. TER's cost grows only in step with an output's length.
MAX_OUTPUT_TOKENS = 10 * MAX_TOKENS
UNSPACED_RUN = re.compile(f"[{''.join(dict.fromkeys(BLOCKS.values()))}]+")
FEWEST_TO_TELL = 200  # Characters.
# The mean length of a word, above which text in those scripts cannot have been split.
LONGEST_MEAN_WORD = {"han": 3, "other": 9}


def too_long(text: str, language: str | None, most: int = MAX_TOKENS) -> bool:
    """`language` is None for text that is already tokenised."""
    # Tokenising is slow, so try the cheap checks first.
    if len(text) <= most:
        return False
    if len(text) > MAX_CHARACTERS or len(text.split()) > most:
        return True
    return len(tokenizer(language).split(text)) > most


def check_length(text: str, language: str | None, file: object, line: int) -> None:
    if too_long(text, language):
        raise UserError(
            f"{file}, line {line}: this segment is over the limit of {MAX_TOKENS:,} tokens. Split "
            "it into sentences, or check that the file's line ends have not been lost."
        )


def check_output_length(text: str, language: str | None, file: object, line: int) -> None:
    if too_long(text, language, MAX_OUTPUT_TOKENS):
        raise UserError(
            f"{file}, line {line}: this output is over the limit of {MAX_OUTPUT_TOKENS:,} tokens "
            f"or {MAX_CHARACTERS:,} characters. If the system ran on, cut the line or limit its "
            "output. Otherwise check that the file's line ends have not been lost."
        )


def check_script(texts: Sequence[str], language: str, tokenized: bool, file: object) -> None:
    """Refuse text without spaces that would be counted as a few long words."""
    sample = " ".join(texts[:: len(texts) // 2000 + 1])
    runs = UNSPACED_RUN.findall(sample)
    size = sum(map(len, runs))
    if size <= sum(map(str.isalpha, sample)) / 3:
        return
    han = len(re.findall(f"[{HAN}]", sample)) / size
    if tokenized:
        if size / len(runs) > LONGEST_MEAN_WORD["han" if han > 0.2 else "other"]:
            raise UserError(
                f"{file} is said to be tokenised, but has no word spaces. Split it into words. "
                "Leave out --tokenized to have shortmt split it."
            )
        return
    shares = {code: len(re.findall(f"[{own}]", sample)) / size for code, own in BLOCKS.items()}
    # A few Japanese labels may have no kana, but a whole file of Japanese has some.
    has_no_kana = han == 1 and size > FEWEST_TO_TELL
    fits = {"zh": han >= 0.8, "ja": shares["ja"] > 0.5 and not has_no_kana}
    if not fits.get(language, shares.get(language, 0) > 0.5):
        likeliest = "zh" if han >= 0.8 else max(shares, key=shares.__getitem__)
        raise UserError(
            f"{file} looks like {name_of(likeliest)}, but its language is given as "
            f"'{language}'. Correct the pair, or the order of the files."
        )
