"""The tables on words, against compare-mt and TER's own counts on compare-mt's TED example."""

import shortmt
from helpers import public_data
from shortmt.statistics import phrases

# What compare-mt's FreqWordBucketer(freq_data=reference, case_insensitive=True) gives for sys2.
COMPARE_MT = {
    "matches": [0, 522, 505, 383, 372, 1433, 5471, 9994, 8425],
    "reference_words": [0, 2683, 1744, 1209, 1020, 3169, 10938, 15929, 11491],
    "output_words": [2550, 1327, 1205, 790, 702, 2551, 9275, 15713, 11094],
}


def test_words_are_counted_as_compare_mt_and_ter_count_them(monkeypatch):
    monkeypatch.setattr(phrases, "MOST_LISTED", 10**6)
    names = ("ted.orig.slk", "ted.sys2.eng", "ted.ref.eng")
    source, output, reference = (public_data("ted-sk-en") / name for name in names)
    found = shortmt.diagnose("sk-en", source, [output], reference, tokenized=True, resamples=100)
    overall = found.word_accuracy.query("bucket == 'all'")
    assert overall[list(COMPARE_MT)].to_dict("list") == COMPARE_MT
    assert overall["f1"].round(2).tolist()[1:4] == [26.03, 34.25, 38.32]
    words = found.phrases.query("words == 1").groupby("kind")["count"].sum()
    edits = found.quality.iloc[0][["over", "under", "mistranslation"]]
    assert words[["added", "dropped", "changed"]].tolist() == edits.tolist()
