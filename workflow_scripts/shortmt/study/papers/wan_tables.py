"""Tables 1 to 4 of Wan et al. (2022)."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from shortmt.metrics.bleu import TOKENIZED_BLEU
from shortmt.report.latex import bounds, marked, mean_and_sd, signed
from shortmt.report.names import BLEUS_LEGEND, BOTH_BLEUS, EDITS
from shortmt.statistics import paper
from shortmt.statistics.paper import PAPERS_SPLIT
from shortmt.statistics.quality import NO_FOUR_GRAMS
from shortmt.study.papers.likeness import beside_the_paper, unlike
from shortmt.study.papers.results import (
    MARKS_LEGEND,
    OTHER_DATA,
    WAN,
    PaperTable,
    Results,
    RowGroup,
    arrowed,
)
from shortmt.text.buckets import ALL
from shortmt.text.languages import languages_of

METRICS = {name: f"{title}↑" for name, title in BOTH_BLEUS.items()} | {"ter": "TER↓"}


def _metrics(pair: str) -> list[str]:
    """The tokenised BLEU is only there to stand beside the paper's."""
    is_published = languages_of(pair) in paper.RESULTS
    return [metric for metric in METRICS if is_published or metric != TOKENIZED_BLEU]


def _columns(results: Results) -> list[str]:
    """The study's pairs, and then those of the paper that it lacks."""
    own = set(map(languages_of, results.names))
    return [*results.names, *("-".join(pair) for pair in paper.RESULTS if pair not in own)]


def _other_data(results: Results) -> tuple[dict[str, str], list[str]]:
    """The mark for each pair's published figures, and the notes that explain them."""
    marks, notes, reasons = dict.fromkeys(_columns(results), ""), [], []
    for pair in marks:
        if languages_of(pair) not in paper.RESULTS:
            notes.append(f"The paper has no {arrowed(pair)}.")
        elif how := unlike(pair, results.rows("corpus", pair=pair), results.buckets):
            marks[pair] = OTHER_DATA
            reasons.append(f"For {arrowed(pair)}, {how}.")
        else:
            notes.append(f"For {arrowed(pair)}, the study's data has the sizes of the paper's.")
    if reasons:
        notes += [f"{OTHER_DATA} From other data than the study's.", *reasons]
    return marks, notes


def examples(results: Results, pair: str) -> PaperTable:
    """The paper shows one mistranslated short text, and one that lost words."""
    evidence = results.evidence(pair)
    baseline, texts = evidence.pair.baseline, evidence.test_set
    shown = [baseline, *(one for one in evidence.pair.systems if one != baseline)][:2]
    seeds = [evidence.median_seed(system) for system in shown]
    outputs = [evidence.test_text(*run) for run in zip(shown, seeds, strict=True)]
    records = pd.concat(evidence.record_blocks(baseline, seeds[0]))
    records = records[evidence.bucket[evidence.splits["test"]] == 0]
    blocks: list[RowGroup] = []
    for error in ("mistranslation", "under"):
        if not records[error].any():
            other = "other " if any(block.rows for block in blocks) else ""
            blocks.append(RowGroup(f"No {other}short text has {EDITS[error]} words", []))
            continue
        line = int(records[error].idxmax())
        records = records.drop(index=line)
        rows = [["Source", texts.sources[line]], ["Reference", texts.references[0][line]]]
        rows += ([one.name, own[line]] for one, own in zip(shown, outputs, strict=True))
        blocks.append(RowGroup(f"Most {EDITS[error]} words: line {texts.line(line)} of test", rows))
    caption = (
        f"{arrowed(pair)} short texts on which {baseline.name} does worst, after table 1 of {WAN}. "
        "They are not typical. Each output is that of the seed with the median TER."
    )
    return PaperTable("Examples", caption, [], [], blocks, [], is_text=True)


def _size(count: float) -> str:
    if count < 1e6:
        return f"{count:,.0f}"
    return f"{count / 1e6:.3g}M" if count < 999.5e6 else f"{count / 1e6:,.0f}M"


def corpus(results: Results) -> PaperTable:
    pairs, (marks, notes) = _columns(results), _other_data(results)
    sizes = results.tables["corpus"].set_index(["pair", "split", "bucket"])
    tests = {p: PAPERS_SPLIT if (p, PAPERS_SPLIT, ALL) in sizes.index else "test" for p in pairs}
    ours, theirs = [], []
    for name, split, bucket in (
        ("Train", "train", ALL),
        ("Dev", "dev", ALL),
        ("Test", None, ALL),
        ("ST", None, results.short),
    ):
        own, published = [name], [name]
        for pair in pairs:
            key = (pair, split or tests[pair], bucket)
            own += (
                _size(sizes[c][key]) if key in sizes.index else "" for c in ("segments", "tokens")
            )
            stated = paper.CORPORA.get(languages_of(pair), {}).get(name)
            published += [_size(count) + marks[pair] for count in stated] if stated else ["", ""]
        ours.append(own)
        theirs.append(published)
    for pair in results.names:
        if tests[pair] != "test":
            notes.append(f"{arrowed(pair)}: Test and ST are of the split {tests[pair]}.")
        if (pair, "train", ALL) not in sizes.index:
            notes.append(f"{arrowed(pair)}: the study has no training text.")
    caption = (
        f"Numbers of sentences and source tokens, after table 2 of {WAN}. M: million. ST: the "
        f"short test texts, of up to {results.buckets.edges[0]} tokens. Tokens are subwords"
        + (" in the paper, and words here." if results.buckets.unit == "words" else ".")
    )
    spans = [("", 1), *((arrowed(pair), 2) for pair in pairs)]
    head = ["", *["# Sents", "# Tokens"] * len(pairs)]
    blocks = [RowGroup("This study", ours), RowGroup(WAN, theirs)]
    return PaperTable("The data", caption, spans, head, blocks, notes)


def _our_rows(results: Results, split: str, system: str, label: str) -> Iterator[list[str]]:
    """Each system's scores and their difference, each with a row of intervals beneath."""
    for name, table, key in (
        ("Baseline", "summary", None),
        (label, "summary", system),
        ("Difference", "comparisons", system),
    ):
        short = results.rows(table, split=split, bucket=results.short)
        found: dict[Any, Any] = {
            (row["pair"], row["system"], row["metric"]): row for row in short.to_dict("records")
        }
        values, intervals, form = [name], [""], ".2f" if table == "summary" else "+.2f"
        for pair in _columns(results):
            own = key or (results.baseline(pair) if pair in results.names else "")
            for metric in _metrics(pair):
                row, value = found.get((pair, own, metric)), ""
                if row and table == "summary":
                    value = mean_and_sd(row["mean"], row["sd"])
                elif row and pd.notna(row["delta"]):
                    is_clear = split == "test" and (pair, own, metric) in results.clear
                    value = marked(signed(row["delta"], form), is_clear)
                values.append(value)
                intervals.append(bounds(row["low"], row["high"], form) if row else "")
        yield [*values, ""]
        if any(intervals):
            yield [*intervals, ""]


def _published_rows(
    results: Results, system: str, label: str, marks: dict[str, str]
) -> list[list[str]]:
    rows = [["Baseline"], [label], ["Difference"]]
    for pair in _columns(results):
        stated = paper.RESULTS.get(languages_of(pair))
        for metric in _metrics(pair):
            cells = ["", "", ""]
            if stated and metric in stated[system]:
                before, after = stated["baseline"][metric], stated[system][metric]
                change = signed(after[0] - before[0], "+.2f")
                figures = mean_and_sd(*before), mean_and_sd(*after), change
                cells = [figure + marks[pair] for figure in figures]
            for row, cell in zip(rows, cells, strict=True):
                row.append(cell)
    rated = paper.HUMAN["baseline"], paper.HUMAN[system]
    human = [f"{rated[0]:.2f}", f"{rated[1]:.2f}", f"{rated[1] - rated[0]:+.2f}"]
    return [[*row, cell] for row, cell in zip(rows, human, strict=True)]


def _seeds(results: Results, system: str) -> Iterator[str]:
    for pair in results.names:
        shown = [results.baseline(pair), system]
        rows = results.rows("summary", pair=pair, split="test", bucket=results.short)
        rows = rows[rows["system"].isin(shown)]
        seeds = dict(zip(rows["system"], rows["seeds"], strict=True))
        counts = " and ".join(dict.fromkeys(str(seeds[name]) for name in shown if name in seeds))
        noun = "seed" if counts == "1" else "seeds"
        said = [f"{rows['segments'].iloc[0]:,} short test texts, {counts} {noun}"]
        if 1 in seeds.values():
            said.append("with one seed, an interval leaves training out")
        if any(NO_FOUR_GRAMS in str(note) for note in rows[rows["metric"] == "bleu"]["note"]):
            said.append(NO_FOUR_GRAMS)
        yield f"{arrowed(pair)}: {'; '.join(said)}."


def _remedy(results: Results, number: int, system: str, label: str, title: str) -> PaperTable:
    pairs, (marks, other_data) = _columns(results), _other_data(results)
    blocks = [RowGroup("This study, on test", list(_our_rows(results, "test", system, label)))]
    notes = [*_seeds(results, system)]
    notes += (note for pair in results.names for note in results.caveats(pair, system))
    unions = {p.name: p.combined[PAPERS_SPLIT] for p in results.pairs if PAPERS_SPLIT in p.combined}
    if unions:
        rows = list(_our_rows(results, PAPERS_SPLIT, system, label))
        blocks.append(RowGroup(f"This study, on {PAPERS_SPLIT}", rows))
        notes.append(f"{PAPERS_SPLIT} is only for comparison with the paper, and gets no marks.")
    if with_dev := ", ".join(arrowed(pair) for pair, parts in unions.items() if "dev" in parts):
        notes.append(f"For {with_dev} it contains dev, on which the models were chosen.")
    blocks.append(RowGroup(WAN, _published_rows(results, system, label, marks)))
    notes += other_data
    notes.append(
        f"{BLEUS_LEGEND} The paper does not name its BLEU, which is most likely the second."
    )
    for own in map(results.of_pair, results.names):
        notes += beside_the_paper(own["summary"], own["corpus"])
    notes.append(
        "The paper's scores are over 5 runs, and its differences are worked out from them. HE is "
        "its 10 raters' mean score, from 1 to 4. A study's come from shortmt ratings."
    )
    caption = (
        f"{title} on short texts, after table {number} of {WAN}. Scores are in percent, as the "
        f"mean ± the standard deviation over seeds, above the 95% interval. {MARKS_LEGEND}"
    )
    spans = [("", 1), *((arrowed(pair), len(_metrics(pair))) for pair in pairs), ("", 1)]
    head = ["", *(METRICS[metric] for pair in pairs for metric in _metrics(pair)), "HE↑"]
    is_run = any(system in pair.names for pair in results.pairs)
    return PaperTable(title, caption, spans, head, blocks, notes, is_run=is_run)


upsampling = partial(_remedy, number=3, system="upsample", label="Up.", title="Upsampling (Up.)")
memory = partial(_remedy, number=4, system="tm", label="TM", title="Translation memory (TM)")
