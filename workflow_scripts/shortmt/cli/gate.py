"""The options with which `shortmt diagnose` and `shortmt check` pass or fail a build."""

import argparse
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from shortmt.errors import UserError

if TYPE_CHECKING:
    from shortmt.evaluation.checking.result import Check
    from shortmt.evaluation.diagnosis.locales import LocalesDiagnosis
    from shortmt.evaluation.diagnosis.result import Diagnosis
    from shortmt.evaluation.gate.decision import GateResult
    from shortmt.evaluation.gate.doubts import Screening
    from shortmt.evaluation.gate.lines import Entry
    from shortmt.formats.doubts import Doubt
    from shortmt.statistics.texts import ScoredTexts


class Verdict(NamedTuple):
    failed: bool
    text: str
    """What to print after the findings."""
    json: dict[str, Any]
    """What to add to the output of `--json`."""
    overruled: "Sequence[Doubt]" = ()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--fail-on",
        nargs="*",
        action="extend",
        metavar="METRIC",
        help="exit 1 if short texts are significantly worse than the baseline's in ter (the "
        "default), chrf, bleu, an error type, a flag, flags, or a TOOL",
    )
    add(
        "--lower-is-better",
        nargs="+",
        default=[],
        metavar="TOOL",
        help="for --fail-on: tools whose lower scores are better",
    )
    add_forbid_arguments(parser)
    add(
        "--assume-aligned",
        action="append_const",
        const="alignment",
        dest="overrule",
        default=[],
        help="the same as --overrule alignment",
    )


def add_forbid_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--forbid",
        nargs="+",
        action="extend",
        default=[],
        metavar="FLAG",
        help="exit 1 if any line of any system raises one of these flags, such as placeholder or "
        "repetition; flags stands for all",
    )
    add("--accepted", type=Path, metavar="FILE", help="the flagged lines that a gate lets pass")
    add(
        "--update-accepted",
        action="store_true",
        help="add the lines that --forbid finds to the --accepted file, making it if need be",
    )


def check_arguments(arguments: argparse.Namespace) -> None:
    """Refuse options that do not fit together, before anything is scored."""
    from shortmt.evaluation.gate.lines import check_flags, read_accepted

    if arguments.lower_is_better and arguments.fail_on is None:
        raise UserError("--lower-is-better only applies to --fail-on. Add that, or remove it.")
    if arguments.update_accepted and not (arguments.forbid and arguments.accepted):
        raise UserError("--update-accepted needs --forbid FLAG and --accepted FILE. Add them.")
    if arguments.accepted and arguments.fail_on is None and not arguments.forbid:
        raise UserError("--accepted only applies to --forbid and --fail-on. Add one.")
    check_flags(arguments.forbid)
    if arguments.accepted and (arguments.accepted.exists() or not arguments.update_accepted):
        read_accepted(arguments.accepted)


def judged(
    texts: Iterable["ScoredTexts"],
    arguments: argparse.Namespace,
    decide: Callable[[set["Entry"]], "GateResult"],
) -> Verdict:
    """`decide` takes the accepted lines. Their file is updated only if it does not refuse."""
    from shortmt.evaluation.gate.lines import add_accepted, entries, forbidden, read_accepted

    file = arguments.accepted
    known = read_accepted(file) if file and file.exists() else set()
    if not arguments.update_accepted:
        return _verdict_on(decide(known), "")
    raised = [entry for one in texts for entry in entries(one, forbidden(one, arguments.forbid))]
    result = decide(known.union(raised))
    said = f"Added {add_accepted(file, raised):,} accepted line(s) to {file}. Review them there."
    return _verdict_on(result, said)


def record(
    found: "Diagnosis | LocalesDiagnosis | Check", verdict: Verdict, out: Path | None
) -> None:
    """Write the results, now that the gate can no longer refuse."""
    found.warnings.extend(doubt.warning for doubt in verdict.overruled)
    if out:
        found.write(out)


def with_verdict(values: dict[str, Any], verdict: Verdict) -> dict[str, Any]:
    overruled = [*values["overruled"], *(doubt._asdict() for doubt in verdict.overruled)]
    return values | verdict.json | {"overruled": overruled}


def _as_json(result: "GateResult") -> dict[str, Any]:
    from shortmt.evaluation.diagnosis.result import records_of

    values: dict[str, Any] = {"failed": result.failed}
    for name in ("regressions", "tests", "forbidden", "newly_flagged"):
        if (rows := getattr(result, name)) is not None:
            values[name] = records_of(rows)
    return values | ({"not_judged": result.not_judged} if result.not_judged else {})


def judge_locales(
    found: Mapping[str, "Diagnosis"], screening: "Screening", arguments: argparse.Namespace
) -> Verdict:
    """One verdict on the diagnoses of several locales."""
    from shortmt.evaluation.gate.decision import decide

    fail_on = [] if arguments.fail_on is None else arguments.fail_on or ["ter"]
    if not (fail_on or arguments.forbid):
        return Verdict(False, "", {})
    locales = {name: one.compared for name, one in found.items()}
    texts = [scored for one in locales.values() for scored in one.texts]
    asked = fail_on, arguments.forbid, arguments.lower_is_better
    return judged(texts, arguments, lambda known: decide(locales, *asked, known, screening))


def _verdict_on(result: "GateResult", said_first: str) -> Verdict:
    from shortmt.report import gate as report

    parts = [said_first]
    github = os.environ.get("GITHUB_ACTIONS") == "true"
    if result.tests is not None and result.newly_flagged is not None:
        parts.append(report.tests_text(result.tests, result.failed))
        parts.append(report.not_judged_text(result.not_judged))
        parts.append(report.newly_flagged_text(result.newly_flagged, github))
    if result.forbidden is not None:
        parts.append(report.forbidden_text(result.forbidden, result.failed, github))
    text = "\n\n".join(filter(None, parts))
    return Verdict(result.failed, text, _as_json(result), result.overruled)


def judge(found: "Diagnosis", arguments: argparse.Namespace) -> Verdict:
    return judge_locales({"": found}, found.screening, arguments)


def add_overrule(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overrule",
        nargs="+",
        action="extend",
        default=[],
        metavar="CHECK",
        help="go on although this check, which a refusal names, doubts the input; the results "
        "record that",
    )
