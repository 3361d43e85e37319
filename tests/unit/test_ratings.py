import csv
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml

from helpers import write
from made_up import SHORT, SIZE, MadeUp
from shortmt.cli import main
from shortmt.evaluation.ratings import krippendorff_alpha
from shortmt.formats.labels.read import read_labels

TRICKY = '=SUM(1,2) "好"\x07'

SHEETS = ["rating-sheets", "s.yaml", "--out-of-date"]  # Made-up results have no receipts.


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Seed 3 has the median TER. Every fourth output is the same for both systems."""
    monkeypatch.chdir(tmp_path)
    study = MadeUp(
        tmp_path,
        lambda what, seed, **_: (what == "over") * {1: 0.3, 2: -0.2, 3: 0.05}[seed],
        systems=["upsample", "baseline"],
    )
    for system, word in (("baseline", "poor"), ("upsample", "good")):
        for seed in (1, 2, 3):
            lines = [f"{word} {seed}" if n % 4 else TRICKY for n in range(SIZE)]
            write(study.layout.run("en-de", system, seed).hypotheses("test"), lines)
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(study.values))
    assert main([*SHEETS, "--out", "sheets", "--raters", "3", "--segments", "40"]) == 0
    return study


def rows_of(rater):
    return [list(row) for row in openpyxl.load_workbook(f"sheets/rater0{rater}.xlsx").active.values]


def filled(rater):
    header, *rows = rows_of(rater)
    return [header, *([*row[:4], {"good 3": 4, "poor 3": 1}.get(row[3], 2)] for row in rows)]


def save(rows, path, encoding="utf-8", **options):
    if path.endswith("xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(
                [cell.lstrip("=") if isinstance(cell, str) else cell for cell in row]
            )
        book.save(path)
    else:
        with open(path, "w", encoding=encoding, errors="replace", newline="") as out:  # noqa: PTH123
            csv.writer(out, **options).writerows(rows)
    return path


def read(*sheets):
    return main(["ratings", *sheets, "--key", "sheets.key.tsv", "--out", "out"])


def test_sheets_are_blind_shuffled_and_from_the_median_seed(study):
    key = pd.read_csv("sheets.key.tsv", sep="\t")
    assert set(key["seed"]) == {3} and key["line"].nunique() == 40 and SHORT[key["line"] - 1].all()
    first, second = ([row[1:] for row in rows_of(rater)[1:]] for rater in (1, 2))
    assert first != second and sorted(first, key=str) == sorted(second, key=str)
    assert not any(name in str(rows_of(1)) for name in ("baseline", "upsample"))
    words = [row[2] for row in first if row[2].endswith("3")]
    assert set(words[::2]) == {"good 3", "poor 3"}


def test_text_stays_text(study):
    cells = [
        c for c in openpyxl.load_workbook("sheets/rater01.xlsx").active["D"] if "SUM" in c.value
    ]
    assert cells and {(cell.data_type, cell.value) for cell in cells} == {("s", '=SUM(1,2) "好" ')}


def test_a_link_in_the_keys_place_is_left_alone(study):
    Path("link").symlink_to("on another disk")
    assert main([*SHEETS, "--out", "new", "--key", "link"]) == 2
    assert Path("link").is_symlink() and not Path("new").exists()


def test_the_tables_never_replace_a_sheet(study, capsys):
    Path("out").mkdir()
    sheet = save(filled(1), "out/ratings.tsv", delimiter="\t")
    before = Path(sheet).read_bytes()
    for given in (sheet, "out", save(filled(2), "other.csv")):
        assert read(given) == 2
    assert capsys.readouterr().err.count("out/ratings.tsv is the input itself") == 2
    assert Path(sheet).read_bytes() == before and not Path("out/agreement.tsv").exists()


def test_the_tables_are_written_again_even_among_the_sheets(study):
    Path("out").mkdir()
    for rater in (1, 2):
        save(filled(rater), f"out/{rater}.csv")
        assert read("out") == 0
        assert pd.read_csv("out/agreement.tsv", sep="\t")["raters"][0] == rater


def test_sheets_and_keys_are_never_overwritten_nor_put_together(study, capsys):
    for options in (
        ["sheets"],
        ["new", "--key", "sheets.key.tsv"],
        ["new", "--key", "new/key.tsv"],
    ):
        assert main([*SHEETS, "--out", *options]) == 2
    assert capsys.readouterr().err.count("Choose another") == 3


@pytest.mark.parametrize(
    ("name", "change", "options"),
    [
        ("a.xlsx", lambda rows: rows, {}),
        ("a.xlsx", lambda rows: [["My ratings"], [], rows[0], *sorted(rows[1:], key=str), []], {}),
        ("a.csv", lambda rows: rows, {"encoding": "utf-8-sig"}),
        (
            "a.csv",
            lambda rows: [[*r[:4], f"{r[4]},0".replace("e,0", "e")] for r in rows],
            {"delimiter": ";"},
        ),
        (
            "a.csv",
            lambda rows: [[f" {str(c).title()} " for c in r[::-1]] for r in rows],
            {"encoding": "cp1252"},
        ),
        ("a.txt", lambda rows: rows, {"delimiter": "\t", "encoding": "utf-16"}),
    ],
)
def test_sheets_come_back_as_people_save_them(study, name, change, options):
    sheets = [save(change(filled(1)), name, **options), save(filled(2), "b.csv", "utf-8-sig")]
    assert read(*sheets, *(["--encoding", "cp1252"] if "cp1252" in options.values() else [])) == 0
    table = pd.read_csv("out/ratings.tsv", sep="\t").set_index("system")
    shared = sum(row[4] == 2 for row in filled(1)) / 40
    assert table["mean"].to_dict() == pytest.approx(
        {"baseline": 1 + shared, "upsample": 4 - 2 * shared}
    )
    row = table.loc["upsample"]
    assert row["ratings"] == 80 and 0 < row["delta_low"] < row["delta"] == pytest.approx(
        3 - 3 * shared
    )
    agreement = pd.read_csv("out/agreement.tsv", sep="\t").iloc[0]
    assert agreement[["raters", "krippendorff_alpha", "exact_agreement"]].tolist() == [2, 1, 100]


def test_a_sheet_in_another_encoding_is_refused_with_the_cure(study, capsys):
    assert read(save([["Müller"], *filled(1)], "a.csv", "cp1252")) == 2
    assert "a.csv, line 1: this is not utf-8 text" in capsys.readouterr().err


@pytest.mark.parametrize("score", [0, 5, 2.5, "good", "3?", -1, 34])
def test_a_score_outside_the_scale_is_refused_with_its_row(study, capsys, score):
    rows = filled(1)
    rows[6][4] = score
    assert read(save(rows, "a.xlsx")) == 2
    assert "a.xlsx, row 7: the score" in capsys.readouterr().err


def test_blanks_are_left_out_and_copies_and_strangers_are_refused(study, capsys):
    rows = filled(1)
    rows[3][4] = None
    assert read(save(rows, "a.csv")) == 0
    assert read("a.csv", save(rows, "copy.csv")) == 2
    rows[1][0] = "k1"
    assert read(save(rows, "a.csv")) == 2
    assert read("sheets") == 2
    said = capsys.readouterr().err
    assert all(
        text in said for text in ("no score", "also rated", "is not in", "No score is filled")
    )


def test_alpha_on_a_case_worked_by_hand():
    # Pairable values: three 1s, one 2, two 3s, so their ranks are 1.5, 3.5 and 5. Observed: the
    # unit (1, 2) gives 2 * 4. Expected: 2 * (3 * 4 + 6 * 12.25 + 2 * 2.25) = 180, over n - 1 = 5.
    scores = np.array([[1, 1], [1, 2], [3, 3], [4, np.nan]])
    assert krippendorff_alpha(scores) == pytest.approx(1 - 8 / 36)


def test_a_rater_with_one_score_counts_as_one_score(study):
    rows = [row for row in filled(2) if row[4] in ("score", 4)][:2]
    rows[1][4] = 1
    assert read(save(filled(1), "a.csv"), save(rows, "b.csv")) == 0
    row = pd.read_csv("out/ratings.tsv", sep="\t").set_index("system").loc["upsample"]
    assert row["mean"] == pytest.approx((sum(r[4] for r in filled(1)[1:] if r[4] > 1) + 1) / 41)


def test_filled_sheets_are_labels_for_meta_evaluation(study):
    for rater in (1, 2):
        save(filled(rater), f"sheets/rater0{rater}.xlsx")
    labels = read_labels("sheets")
    table = labels.table
    assert (labels.pair, len(table), set(table["raters"])) == ("en-de", 80, {2})
    scores = table[table["score"] != 2].groupby(["system", "output"])["score"].mean()
    assert scores.to_dict() == {("baseline", "poor 3"): 1, ("upsample", "good 3"): 4}
