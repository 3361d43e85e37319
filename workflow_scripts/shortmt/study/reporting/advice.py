"""What the report and the terminal say of which system to use."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from shortmt.report.grid import Grid
from shortmt.report.names import with_interval
from shortmt.study.tables.advice import BEYOND, OF_MEANING, UNFIT, losses_of_meaning
from shortmt.study.tables.grid import FIGURES
from shortmt.tsv import rows_where

VERDICTS = {
    "advised": "advised",
    "eligible": "qualifies",
    "may-lose-overall": "may lose overall",
    "loses-chrf": "loses chrF",
    "loses-meaning": "loses meaning",
    "no-gain": "no gain",
    "not-on-dev": "no short dev output",
    "reads-references": "reads references",
    "experiment": "no remedy",
}
RULES = {
    "advice": "the lowest TER on short texts among the points that qualify, if any does",
    "short_ter": "the lowest TER on short texts",
    "short_chrf": "the highest chrF on short texts",
    "ter": "the lowest TER on all texts",
    "chrf": "the highest chrF on all texts",
}


def _change(row: Any, key: str, word: str = "") -> str:
    return with_interval(row[key], row[f"{key}_low"], row[f"{key}_high"], "+.1f", word=word)


def _cost(row: Any, baseline: Any) -> str:
    more = row["training_updates"] - baseline["training_updates"]
    if pd.isna(row["beam"]) or pd.isna(baseline["beam"]):
        return "not compared"
    if not more:
        training = "no more training"
    elif baseline["training_updates"]:
        training = f"{more / baseline['training_updates']:+.0%} updates"
    else:
        training = f"{more:,.0f} updates"
    if row["beam"] <= baseline["beam"]:
        return training
    return f"{training}, a search at beam {row['beam']:.0f} beside that at {baseline['beam']:.0f}"


def _as_judged(row: Any) -> Any:
    """The row with the changes on which its verdict rests, which may be those from its control."""
    if not _by_control(row):
        return row
    own = {key.replace(f"_{BEYOND}", ""): value for key, value in row.items() if BEYOND in key}
    return dict(row) | own


def _by_control(row: Any) -> bool:
    return isinstance(row.get("control"), str) and row.get("judged_against") == row["control"]


def _stopped_by_control(others: pd.DataFrame) -> Iterator[str]:
    """Explain why a system that is ahead of the advised one, or of the baseline, is not advised."""
    to_beat = min(others[others["verdict"] == "advised"]["dev_ter"], default=0)
    ahead = others[(others["dev_ter"] <= to_beat) & (others["verdict"] != "advised")]
    rows = [row for _, row in ahead.sort_values("dev_ter").iterrows() if _by_control(row)]
    for row in rows[:1]:
        beyond = _as_judged(row)
        yield (
            f"{row['system']} has {row['dev_ter']:+.1f} on dev, but is trained for longer, and "
            f"does not qualify against its control, {row['control']} ({VERDICTS[row['verdict']]}): "
            f"it changes TER on short texts by {_change(beyond, 'dev_ter', '95% interval ')}, and "
            f"overall by {_change(beyond, 'dev_overall')}."
        )


def _doubts(row: Any) -> list[str]:
    """The rules that test does not confirm, against the baseline or against the control."""
    checks: dict[str, Callable[[Any], object]] = {
        "its gain": lambda own: not own["test_ter_high"] < 0,
        "that it loses no chrF": lambda own: own["test_chrf"] < 0,
        "that it loses no meaning": lambda own: losses_of_meaning(dict(own), "test"),
        "that it keeps within the margin": lambda own: (
            not own["test_overall_high"] <= own["margin"]
        ),
    }
    return [
        doubt if fails(row) else f"{doubt} against its control"
        for doubt, fails in checks.items()
        if fails(row) or fails(_as_judged(row))
    ]


def _none_qualifies(others: pd.DataFrame, baseline: str, rule: str) -> Iterator[str]:
    """Yield the advice for when no system qualifies, and name the nearest miss.

    A system that fails only because its confidence interval is wide may still help.
    """
    judged = pd.DataFrame([dict(_as_judged(row)) for _, row in others.iterrows()])
    near = judged[(judged["verdict"] == "may-lose-overall") & (judged["dev_overall"] < 0)]
    helps = "helps" if near.empty else "helps for certain"
    yield (
        f"No remedy {helps}: keep {baseline}. On dev, none lowers TER on short texts among those "
        f"that {rule}."
    )
    for _, row in near.nsmallest(1, "dev_ter").iterrows():
        name = f"{row['system']} against its control" if _by_control(row) else row["system"]
        yield (
            f"The nearest is {name}, with {row['dev_ter']:+.1f} on short texts and "
            f"{_change(row, 'dev_overall', '95% interval ')} overall. More seeds, or a larger dev "
            "set, would narrow that interval."
        )


def _several_causes(keys: list[str]) -> bool:
    """Whether these keys make more than one change. A remedy's settings are part of the remedy."""
    return sum(key.partition(".")[0] not in keys or "." not in key for key in keys) > 1


def _beside_control(row: Any) -> Iterator[str]:
    if isinstance(row.get("control"), str):
        split = "test" if pd.notna(row[f"test_{BEYOND}_ter"]) else "dev"
        key = f"{split}_{BEYOND}_ter"
        doubt = "" if row[f"{key}_high"] < 0 else " So the gain may come from fine-tuning alone."
        yield (
            f"Its control, {row['control']}, is trained for the same updates with no other "
            f"remedy in training. On {split}, the control has {row[f'{split}_control_ter']:+.1f} "
            f"of its {row[f'{split}_ter']:+.1f} TER on short texts, and its own remedies add "
            f"{_change(row, key, '95% interval ')}.{doubt}"
        )


def _without_lookup(row: Any, others: pd.DataFrame) -> Iterator[str]:
    if row.get("lookup") == 1:
        rest = rows_where(others, verdict="eligible", lookup=0)
        best = [
            f"The best system without `lookup` is {one['system']} ({one['dev_ter']:+.1f} on dev)."
            for _, one in rest.nsmallest(1, "dev_ter").iterrows()
        ]
        yield (
            "It uses `lookup`, so its gain holds only for texts that its memory or glossary covers "
            f"as well as it covers these. {best[0] if best else 'No system without it qualifies.'}"
        )


def advice_text(advice: pd.DataFrame) -> Iterator[str]:
    others = advice[~advice["verdict"].isin(["baseline", *UNFIT])]
    if others.empty:
        return
    baseline = advice[advice["verdict"] == "baseline"].iloc[0]
    name = baseline["system"]
    kept = " or ".join(["chrF", *(one for one in OF_MEANING if f"dev_{one}" in advice)])
    rule = (
        f"lose no {kept} on short texts, and whose interval rules out an overall loss of more "
        f"than {baseline['margin']:g} TER"
    )
    if any(_by_control(row) for _, row in others.iterrows()):
        rule += ", against a system's control too if it has one"
    if (others["verdict"] == "not-on-dev").all():
        yield "No advice: it rests on short dev texts, and no system has output for any."
    elif "advised" not in set(others["verdict"]):
        yield from _none_qualifies(others, name, rule)
        if isinstance(baseline["note"], str):
            yield f"Note on {name}: {baseline['note']}."
    for _, row in others[others["verdict"] == "advised"].iterrows():
        yield (
            f"Use {row['system']}. On dev it has the lowest TER on short texts "
            f"({row['dev_ter']:+.1f} from {name}) of the systems that {rule}."
        )
        if pd.notna(row["test_ter"]):
            doubts = ", nor ".join(_doubts(row))
            gain = _change(row, "test_ter", "95% interval ")
            yield (
                f"On test it changes TER on short texts by {gain}, with chrF "
                f"{row['test_chrf']:+.1f}, missing words {row['test_under']:+.1f} and length "
                f"{row['test_length']:+.1f}. Overall TER changes by {_change(row, 'test_overall')}."
                + (f" Test does not confirm {doubts}." if doubts else "")
            )
        yield from _beside_control(row)
        yield from _without_lookup(row, others)
        if isinstance(keys := row.get("differs_in"), str) and _several_causes(keys.split()):
            yield (
                f"It differs from {name} in several keys ({keys.replace(' ', ', ')}), so the gain "
                "cannot be credited to any one of them."
            )
        yield f"Its cost: {_cost(row, baseline)}." + (
            f" Note: {row['note']}." if isinstance(row["note"], str) else ""
        )
    yield from _stopped_by_control(others)


def _name(row: Any) -> str:
    is_unsaid = row.get("lookup") == 1 and row["system"] != "lookup"
    return f"{row['system']} (lookup)" if is_unsaid else str(row["system"])


def advice_grid(advice: pd.DataFrame) -> Grid | None:
    others = advice[advice["verdict"] != "baseline"].sort_values("dev_ter")
    if others.empty:
        return None
    baseline = advice[advice["verdict"] == "baseline"].iloc[0]
    head = ["system", "on dev", "short TER", "short chrF", "all TER"]
    head += ["test: short TER", "short chrF", "all TER", "training"]
    rows = [
        [
            _name(row),
            VERDICTS[row["verdict"]] + (" (by its control)" if _by_control(row) else ""),
            *(
                cell
                for split in ("dev", "test")
                for cell in (
                    _change(row, f"{split}_ter"),
                    _change(row, f"{split}_chrf").partition(" ")[0],
                    _change(row, f"{split}_overall"),
                )
            ),
            _cost(row, baseline).partition(",")[0].removesuffix(" training"),
        ]
        for _, row in others.iterrows()
    ]
    note = f"Changes from {baseline['system']}, with 95% intervals. Test has no say in the choice."
    notes = [note]
    if "control" in others and others["control"].notna().any():
        head += ["dev: beyond its control", "test: beyond its control"]
        for cells, (_, row) in zip(rows, others.iterrows(), strict=True):
            cells += (_change(row, f"{split}_{BEYOND}_ter") for split in ("dev", "test"))
        notes.append(
            "A control is trained for the same updates with no other remedy in training, and a "
            "system must qualify against it too. The last two columns are the change in TER on "
            "short texts from the control."
        )
    if "lookup" in others and others["lookup"].any():
        notes.append("A system with lookup copies translations from a memory or a glossary.")
    return Grid(head, [rows], (0, 1, 8), notes)


def points_text(table: pd.DataFrame) -> Iterator[str]:
    """A sentence on each grid's choice, from one pair's rows of the table `grid`."""
    for name, points in table.groupby("grid", sort=False):
        chosen = points[points["chosen"] == 1].iloc[0]
        close = int((~(points["behind_low"] > 0)).sum()) - 1
        said = f"{name} stands for {chosen['values']}, chosen on dev from {len(points)} points."
        yield f"{said} Dev does not tell it apart from {close} of the others." if close else said


def points_grids(table: pd.DataFrame) -> dict[str, Grid]:
    """A table for each grid, by its title, from one pair's rows of the table `grid`."""
    head = ["", "point", "short TER", "short chrF", "all TER", "all chrF", "behind", "advice"]
    found = {}
    for name, points in table.groupby("grid", sort=False):
        rows = [
            [
                "chosen" if row["chosen"] else "",
                row["values"],
                *("" if pd.isna(row[key]) else f"{row[key]:.1f}" for key in FIGURES),
                _change(row, "behind"),
                VERDICTS.get(row["verdict"], ""),
            ]
            for _, row in points.iterrows()
        ]
        chosen = points[points["chosen"] == 1].iloc[0]
        # The baseline's own grid has nothing to qualify against.
        rule = chosen["chosen_by"]
        rule = "short_ter" if rule == "advice" and pd.isna(chosen["verdict"]) else rule
        notes = [
            f"All figures are on dev, and are means over seeds. The chosen point has {RULES[rule]}"
            f", and stands for {name} in the other tables. The column behind says how much worse a "
            "point is in that figure, with a 95% interval.",
            *([f"Note: {chosen['note']}."] if isinstance(chosen["note"], str) else []),
        ]
        found[f"The grid of {name}"] = Grid(head, [rows], (0, 1, 7), notes)
    return found
