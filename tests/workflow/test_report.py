"""The report in a real headless Chromium."""

import os
import re
import shutil
from collections import Counter

import pytest
from playwright.sync_api import expect, sync_playwright

import shortmt
from helpers import write
from shortmt.files import read_lines
from shortmt.metrics.scorer import Scorer
from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.study.reporting.terminal import study_text

# One process writes the report and starts the browser.
pytestmark = pytest.mark.xdist_group("report")

MARKUP = '</script><img src=x onerror="document.title=1"> <!-- &amp; $x^2$'
ODD_NAME = r"_<i>new</i> $\x$ 100%"
LONG = "一 二 三 四 五 六 七 八 九 十 甲 乙"
# Source, reference, and the outputs of two systems.
ROWS = [
    ("保存文件", "Save the file", "Save the file now", "Save the file"),
    ("关闭窗口", "Close the window", "Close window", "Close a window"),
    (
        "今天天气很好",
        "It's fine weather today",
        "today It's fine weather",
        "It's fine weather today",
    ),
    ("删除", "Delete", "Delete", "no no no no no no"),
    (MARKUP, MARKUP, MARKUP, ""),
    *((LONG, f"long line {n}", f"long line {n}", f"long line {n}") for n in range(25)),
]


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("SHORTMT_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        pytest.skip("Chromium is not installed: put it on PATH, or name it in SHORTMT_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    source, reference, old, new = (
        write(folder / str(n), c) for n, c in enumerate(zip(*ROWS, strict=True))
    )
    return shortmt.diagnose(
        "zh-en", source, {"old": old, ODD_NAME: new}, reference, edges=[10, 99]
    ).write(folder)


@pytest.fixture
def open_page(browser):
    context, problems = browser.new_context(offline=True), []

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.on(
            "request", lambda request: request.url == path.as_uri() or problems.append(request.url)
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not problems


@pytest.fixture
def page(open_page, report):
    return open_page(report)


def lines(page):
    return [int(text.split()[1]) for text in page.locator(".segment > .aside").all_inner_texts()]


def test_it_opens_on_the_findings_and_draws_its_figures_offline(page):
    expect(page.locator("main > :first-child li").first).to_contain_text("On short texts")
    expect(page.locator(".findings li").first).to_be_in_viewport()
    widths = page.locator("figure img").evaluate_all("images => images.map(i => i.naturalWidth)")
    assert len(widths) == 5 and all(widths)


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({}, [1, 2, 3, 4]),
        ({"error": "moved words (misordering)"}, [3]),
        ({"error": "extra words (over-translation)"}, [1, 4]),
        ({"error": "extra words (over-translation)", "system": "old"}, [1]),
        ({"flag": "repetition"}, [4]),
        ({"flag": "empty", "bucket": "all"}, [5]),
        ({"flag": "any flag", "system": "old"}, []),
        ({"order": "largest change"}, [4, 1, 3, 2]),
        ({"order": "largest gain"}, [1, 3, 2, 4]),
    ],
    ids=str,
)
def test_filters_and_orders(page, choices, expected):
    for name, label in choices.items():
        page.select_option(f"[name={name}]", label=label)
    assert lines(page) == expected


@pytest.mark.parametrize(
    ("query", "expected"), [("窗口", [2]), ("IT'S fine", [3]), ("file now", [1])]
)
def test_search_finds_text_as_it_was_written(page, query, expected):
    page.fill("[name=search]", query)
    assert lines(page) == expected


def test_paging(page):
    page.select_option("[name=bucket]", label="all")
    page.click("[name=next]")
    assert lines(page) == list(range(21, 31))
    expect(page.locator("[name=next]")).to_be_disabled()


def test_each_edit_is_marked_by_more_than_colour(page):
    shapes = set()
    for selector, word in {"del": "now", "ins": "the", ".wrong": "a", ".moved": "today"}.items():
        mark = page.locator(f".segments {selector}").first
        expect(mark).to_have_text(word)
        shapes.add(
            mark.evaluate("""mark => { const style = getComputedStyle(mark);
            return [style.textDecorationLine, style.textDecorationStyle, style.borderStyle].join();
            }""")
        )
    assert len(shapes) == 4 and "none,solid,none" not in shapes


def test_users_text_stays_text(page, report):
    page.select_option("[name=bucket]", label="all")
    page.fill("[name=search]", "onerror")
    assert page.locator(".segment .text").all_inner_texts()[:3] == [MARKUP] * 3
    expect(page.locator("td", has_text=ODD_NAME).first).to_be_visible()
    assert page.locator("main i, .segments img").count() == 0
    latex = (report.parent / "figures/zh-en.short-texts.test.tex").read_text()
    assert r"\_\textless{}i\textgreater{}new" in latex and r"\$\textbackslash{}x\$ 100\% &" in latex
    assert (
        r"_&lt;i&gt;new&lt;/i&gt; $\x$ 100%"
        in (report.parent / "figures/zh-en.changes.svg").read_text()
    )


def test_a_narrow_window_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_studys_report_has_its_claims_and_every_figure(open_page, finished):
    page = open_page(finished.layout.report)
    headings = page.locator("h2").all_inner_texts()
    assert headings[:8] == [
        "Advice: en-de",
        "Findings: en-de",
        "What to try: en-de",
        "Advice: zh-en",
        "Findings: zh-en",
        "What to try: zh-en",
        "Warnings",
        "The papers' claims: en-de",
    ]
    verdict = (
        finished.table("claims")
        .set_index(["pair", "claim"])
        .loc["en-de", "upsample-helps"]["verdict"]
    )
    expect(page.locator("tr", has_text="upsample-helps").first.locator(".verdict")).to_have_text(
        verdict
    )
    names = {"ter-by-length", "error-types", "changes", "calibration", "reliability", "uncertainty"}
    expect(page.locator("#papers tr", has_text="32.13 ± 0.19‡")).to_be_visible()
    expect(page.locator("#papers img")).to_have_count(9)
    expect(page.locator("#papers")).to_contain_text("figure 7: not drawn, because it needs")
    note = finished.table("power").query("pair == 'en-de'")["note"].iloc[0].split("; ")[-1]
    expect(page.locator("#tables-1")).to_contain_text(note)
    for form in ("svg", "pdf"):
        assert names < {
            file.name.split(".")[1] for file in finished.layout.figures.glob(f"zh-en.*.{form}")
        }
    expect(page.locator("#examples-2 .text").first).to_have_text(re.compile("[一-鿿]"))
    expect(page.locator("#words-1")).to_contain_text("counted in the training text")
    expect(page.locator("#review-2 .doubted")).to_have_count(10)


def test_a_studys_tables_on_words_and_lines_agree_with_its_other_files(finished):
    layout, where = finished.layout, "pair == 'en-de' and system == 'baseline'"
    data = layout.data("en-de")
    trained = Counter(data.words("train", "tgt").read_text().lower().split())
    frequent = sum(trained[w] >= 100 for w in data.words("test", "tgt").read_text().lower().split())
    accuracy = finished.table("word_accuracy").query(f"{where} and bucket == 'all'")
    assert (
        accuracy["reference_words"][accuracy["frequency"].str.startswith("[100")].sum()
        == frequent
        > 0
    )

    review = finished.table("review").query(f"{where} and seed == 1").fillna({"output": ""})
    outputs = read_lines(layout.run("en-de", "baseline", 1).hypotheses("test"))
    assert review["output"].tolist() == [outputs[line - 1] for line in review["line"]] != []

    gap = finished.table("gaps").query(f"{where} and split == 'test' and metric == 'over_ratio'")
    claim = finished.table("claims").query("pair == 'en-de' and claim == 'short-over'")
    assert gap[["delta", "low", "high"]].to_numpy() == pytest.approx(
        claim[["effect", "low", "high"]].to_numpy()
    )
    said = " ".join(study_text(layout).split())
    assert "than on the rest" in said and "most worth a look" in said


# Source, reference, output, the added and the omitted spans, and the priority. Python counts an
# emoji as one character, and JavaScript as two.
MEANINGS = [
    ("Speichern", "Save", "Save", "", "", 0.0),
    ("🙂🙂 Gut", "🙂🙂 Good", "🙂🙂 Good <b>day</b> to you", "8:18 19:21", "", 0.6),
    ("𠮷 nicht löschen", "𠮷 do not delete", "𠮷 delete", "", "2:7", 0.9),
    (" ".join(["Wort"] * 11), "Eleven words", "Eleven words", "", "", 0.1),
]


@pytest.fixture(scope="module", params=["with a reference", "without one"])
def semantic(request, tmp_path_factory):
    """A diagnosis whose records hold the semantic columns, with known values."""
    folder, plain = tmp_path_factory.mktemp("semantic"), Scorer._records
    *texts, added, omitted, priority = map(list, zip(*MEANINGS, strict=True))
    columns = {"added_spans": added, "omitted_spans": omitted, "priority": priority}
    columns["similarity"] = [1 - value for value in priority]
    for flag in SEMANTIC_FLAGS:
        spans = {"addition": added, "omission": omitted}.get(flag, [""] * len(MEANINGS))
        columns[f"{flag}_flag"] = [int(bool(some)) for some in spans]
        columns[flag] = [0.8 * bool(some) for some in spans]
    source, reference, output = (write(folder / str(n), lines) for n, lines in enumerate(texts))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Scorer, "_records", lambda *given: plain(*given).assign(**columns))
        references = [reference] * (request.param == "with a reference")
        found = shortmt.diagnose("de-en", source, {"new": output}, references, edges=[10])
    return found, found.write(folder)


def test_the_tables_have_the_added_and_omitted_words(semantic):
    segments, review = semantic[0].segments, semantic[0].review
    assert segments["added_words"].tolist() == ["", "<b>day</b> to", "", ""]
    assert segments["omitted_words"].tolist() == ["", "", "nicht", ""]
    assert segments["omission"].tolist() == [0, 0, 0.8, 0] and segments["flags"][2] == "omission"
    assert review["line"].tolist() == [3, 2, 4]
    assert review["reason"][0].startswith("omission (probability 0.80: nicht)")
    assert "omission on 33%" in semantic[0].findings[-2]
    assert "of correct translations" in semantic[0].findings[-1]


def test_the_browser_marks_added_and_omitted_words(open_page, semantic):
    page = open_page(semantic[1])
    assert page.locator(".segments .added").all_inner_texts() == ["<b>day</b>", "to"]
    assert page.locator(".segments .omitted").all_inner_texts() == ["nicht"]
    expect(page.locator("img[alt='Semantic flags by length']")).to_be_visible()
    expect(page.locator("th", has_text="wrong_language").first).to_be_attached()
    expect(page.locator(".review .doubted").first).to_contain_text("𠮷 delete")
    page.select_option("[name=order]", label="by priority")
    assert lines(page) == [3, 2, 1]
    page.select_option("[name=flag]", label="addition")
    assert lines(page) == [2]
    if semantic[0].scored.test_set.references:
        page.select_option("[name=marks]", label="TER's edits")
        assert page.locator(".segments del").count() > page.locator(".segments mark").count() == 0
    else:
        expect(page.locator("[name=marks]")).to_be_hidden()


def test_a_long_report_says_which_segments_it_holds(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr("shortmt.report.examples.MOST_TEXTS", 2 * 4)
    outputs = ["" if line == 8 else "Öffnen" for line in range(1, 10)]
    found = shortmt.diagnose("en-de", ["Open"] * 9, outputs, resamples=100)
    page = open_page(found.write(tmp_path))
    expect(page.locator(".selection")).to_contain_text("holds 4 of the 9 segments")
    assert lines(page) == [1, 3, 6, 8]
    page.select_option("[name=flag]", label="empty")
    assert lines(page) == [8]
