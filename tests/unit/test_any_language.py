"""Real strings in several languages, from the files to the tables."""

import pytest

import shortmt
from helpers import Workspace, write
from shortmt.files import read_json, read_lines
from shortmt.text.buckets import Buckets
from shortmt.text.countable import check_script

FILES = "%(count)s von %(total)s Dateien löschen?"


def segment(folder, pair, *texts, **options):
    file = write(folder / "all.tsv", ["source\treference\thypothesis", "\t".join(texts)])
    found = shortmt.diagnose(pair, file, {"mt": file}, file, resamples=100, **options)
    return found.segments.iloc[0], found.quality


@pytest.mark.parametrize(
    ("pair", "source", "reference", "output"),
    [
        ("en-de", "Delete %(count)s of %(total)s files?", FILES, FILES),
        ("en-he", "Save", "\u200fשמור", "שמור"),
        ("en-fr", "Open the app", "Ouvrir l’application", "Ouvrir l'application"),
        ("ja-ko", "ファイルを保存", "파일 저장", "파일 저장"),
        ("en-de", "Status", "Status", "Status"),
    ],
)
def test_these_are_short_and_faultless(tmp_path, pair, source, reference, output):
    line, quality = segment(tmp_path, pair, source, reference, output, edges=[6])
    short = quality.iloc[0]
    assert short["bucket"] == Buckets(edges=[6]).labels[0]
    assert (short["segments"], short["ter"], line["flags"]) == (1, 0, "")


@pytest.mark.parametrize(
    ("language", "text", "looks"),
    [
        ("ja", "ファイルを保存", None),
        ("ja", "保存", None),
        ("km", "រក្សាទុក", None),
        ("ja", "请保存这个文件" * 40, "Chinese"),
        ("zh", "ファイルを保存", "Japanese"),
        ("ko", "บันทึกไฟล์", "Thai"),
    ],
)
def test_a_script_that_is_not_the_languages_is_refused(language, text, looks):
    if looks:
        with pytest.raises(shortmt.UserError, match=f"looks like {looks}"):
            check_script([text], language, False, "file")
    else:
        assert check_script([text], language, False, "file") is None


def test_a_study_prepares_japanese_and_thai(tmp_path):
    files = {
        "source": write(tmp_path / "ja", ["PDFファイルを保存"] * 3),
        "target": write(tmp_path / "th", ["บันทึกไฟล์ PDF"] * 3),
    }
    pair = dict.fromkeys(("train", "dev", "test"), files)
    study = {"name": "s", "pairs": {"ja-th": pair}, "prepare": {"merges": 20}}
    data = Workspace(tmp_path, study).prepare("ja-th")
    words = [read_lines(data.words("test", side))[0] for side in ("src", "tgt")]
    assert words == ["PDF ファイル を 保存", "บันทึก ไฟล์ ␣ PDF"]
    assert read_json(data.prepared)["round_trips"]["test"] == 3
