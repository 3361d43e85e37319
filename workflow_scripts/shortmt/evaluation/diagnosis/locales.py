"""`diagnose_locales`: one diagnosis for each locale in a folder, and one report over them all."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from shortmt.errors import UserError
from shortmt.evaluation.diagnosis.catalogues import Catalogues, Locale
from shortmt.evaluation.diagnosis.result import Diagnosis
from shortmt.evaluation.diagnosis.scoring import PairTexts
from shortmt.evaluation.gate import lines
from shortmt.evaluation.gate.decision import Compared, Gated, Screening, over_locales
from shortmt.evaluation.inputs import File, Files, Given, Opener, Systems, listed
from shortmt.evaluation.options import options_of
from shortmt.formats.doubts import Doubt, Overruling
from shortmt.formats.text import check_encoding
from shortmt.metrics.scorer import load_tools, workers_to_score
from shortmt.parallel import mapped, workers_for
from shortmt.progress import counted
from shortmt.report.folder import PAGE, ResultsFolder
from shortmt.report.locales import locales_page, locales_text, raised_flags
from shortmt.report.what_to_try import advice_on
from shortmt.text.languages import Languages, code_in, tag_of
from shortmt.tsv import records_of

T = TypeVar("T")
SHOWN_METRICS = ("ter", "chrf")


def _segments(found: Diagnosis) -> pd.DataFrame:
    places = [place for run in found.scored.runs for place in run.places]
    return found.segments.join(pd.DataFrame(places, columns=["file", "file_line"]))


@dataclass(frozen=True)
class LocalesDiagnosis(Gated):
    """Every table has the column `locale` first."""

    locales: dict[str, Diagnosis]
    """Each locale's own diagnosis, by a name such as `pt_BR`."""
    untranslated: dict[str, int]
    """The number of each locale's messages that are left out, because they have no reference or,
    without references, no translation."""

    @cached_property
    def flagged(self) -> pd.DataFrame:
        """A row for each flag that a line raises, with its file, line and texts."""
        every = [lines.EVERY_FLAG]
        return over_locales(
            {n: lines.forbidden(one.scored, every) for n, one in self.locales.items()}
        )

    def _overview(self, locale: str, found: Diagnosis) -> Iterator[dict[str, Any]]:
        scored, verdicts = found.scored, found.verdicts()
        test = found.summary[found.summary["split"] == "test"]
        means = test.set_index(["system", "bucket", "metric"])["mean"].to_dict()
        gaps = found.gaps[found.gaps["split"] == "test"]
        rest = gaps.set_index(["system", "metric"])["rest"].to_dict()
        for system in (one.name for one in scored.pair.systems):
            flags = found.segments.loc[found.segments["system"] == system, "flags"]
            raised = flags.str.split(",").explode().value_counts()
            row = {
                "locale": locale,
                "language": tag_of(locale).display_name(),
                "system": system,
                "segments": len(scored.bucket),
                "short": int((scored.bucket == 0).sum()),
                "untranslated": self.untranslated[locale],
                "flagged": int((flags != "").sum()),
            }
            row |= {flag: int(raised.get(flag, 0)) for flag in scored.flags}
            for metric in SHOWN_METRICS:
                row[f"{metric}_short"] = means.get((system, scored.buckets.labels[0], metric))
                row[f"{metric}_rest"] = rest.get((system, metric))
            yield row | {f"against_{name}": of.get(system) for name, of in verdicts.items()}

    @cached_property
    def overview(self) -> pd.DataFrame:
        """A row for each locale and system: its size, its flags, and its scores by length."""
        rows = [row for pair in self.locales.items() for row in self._overview(*pair)]
        sides = (f"{metric}_{side}" for metric in SHOWN_METRICS for side in ("short", "rest"))
        return pd.DataFrame(rows).astype(dict.fromkeys(sides, float))

    @cached_property
    def segments(self) -> pd.DataFrame:
        """Counts and flags for each output, with its `file` and `file_line`."""
        return over_locales({locale: _segments(found) for locale, found in self.locales.items()})

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table but `segments`, by name. Those of a diagnosis hold all locales."""
        parts: dict[str, dict[str, pd.DataFrame]] = {}
        for locale, found in self.locales.items():
            for name, table in found.tables().items():
                parts.setdefault(name, {})[locale] = table
        joined = {name: over_locales(tables) for name, tables in parts.items()}
        return {"locales": self.overview, "flagged": self.flagged} | joined

    def compared(self) -> dict[str, Compared]:
        return {locale: found.compared()[""] for locale, found in self.locales.items()}

    def as_json(self) -> dict[str, Any]:
        """The warnings, `tables`, and each locale's findings and signatures. NaN becomes None."""
        said = {
            key: {locale: getattr(found, key) for locale, found in self.locales.items()}
            for key in ("findings", "signatures")
        }
        tables = {name: records_of(table) for name, table in self.tables().items()}
        tables["overruled"] = [doubt._asdict() for doubt in self.screening.overruled]
        advice = advice_on(raised_flags(self.overview))
        return {"warnings": self.warnings, **said, "what_to_try": advice, **tables}

    def as_text(self) -> str:
        return locales_text(self.overview)

    def write(self, folder: Path | str) -> Path:
        findings = {locale: found.findings for locale, found in self.locales.items()}
        short = next(iter(self.locales.values())).scored.buckets.edges[0]
        page = locales_page(self.overview, self.flagged, findings, self.warnings, short)
        tables = self.tables() | {"segments": self.segments}
        return ResultsFolder.of("diagnose", folder, self.inputs).write(tables, page)


def _for_each(
    work: Callable[[str], T],
    locales: Sequence[str],
    what: str,
    workers: int,
    meanwhile: Callable[[], object] = tuple,
) -> dict[str, T]:
    """If the locales are too few to keep the workers busy, each shares its own work instead."""
    found = mapped(work, locales, workers if len(locales) >= workers else 1, meanwhile)
    with closing(found):
        return dict(zip(locales, counted(found, what, len(locales)), strict=True))


def diagnose_locales(
    systems: Systems,
    references: Files | None = None,
    source: File | None = None,
    *,
    language: str = "en",
    locales: Sequence[str] = (),
    keep_untranslated: bool = False,
    encoding: str | None = None,
    overrule: Collection[str] = (),
    out: Path | str | None = None,
    write: bool = True,
    **measuring: Any,
) -> LocalesDiagnosis:
    """Diagnose every locale in a folder of catalogues, or in an `.xcstrings` file.

    Args:
        systems: A folder of translations, or several by name. The first is the baseline.
        references: A folder of reference translations, or several. Without any, only the flags
            are counted.
        source: The folder or file with the source texts, if the other folders lack them.
        language: The source's language.
        locales: The locales to diagnose, such as `pt_BR`. By default, all that a system has.
        keep_untranslated: Without a reference, score what no system translated as empty outputs.
        encoding: The encoding of every file that has no byte-order mark.
        overrule: As for `diagnose`. `pt_BR:language` overrules a check in one locale.
        out: A folder for the tables and the report. It is checked before anything is scored.
        write: False only checks `out`.
        measuring: Any of `tokenized`, `case_sensitive`, `edges`, `pyter`, `metrics`, `semantic`,
            `precision`, `comet_model`, `cometkiwi_model`, `resamples` and `seed`, as for
            `diagnose`.

    Raises:
        UserError: For a mistake in the input. The message says where it is and how to fix it.
    """
    options, overruling = options_of(**measuring), Overruling(overrule)
    check_encoding(encoding)
    if not (code := code_in(language)):
        raise UserError(f"{language!r} is not a language. Write a code, such as 'en' or 'pt_BR'.")
    with tempfile.TemporaryDirectory() as scratch:
        opener = Opener(Languages(code, "und"), encoding, Path(scratch), reads_headers=False)
        gold, outputs = list(map(opener.input, listed(references))), opener.systems(systems)
        first = [*gold, *next(iter(outputs.values()))][0]
        given = Given(opener.input(source) if source else first, gold, outputs)
        catalogues = Catalogues(given.wanted(), opener)
        chosen = list(map(catalogues.find, listed(locales))) or sorted(
            catalogues.locales("hypothesis")
        )
        # All are read before any is scored, so that a mistake shows at once.
        chosen = list(dict.fromkeys(chosen))

        def read_one(locale: str) -> tuple[Locale, list[Path]]:
            known = len(opener.opened)
            found, opened = catalogues.read(locale, keep_untranslated), opener.opened[known:]
            del opener.opened[known:]  # A worker's list is lost, so the caller adds them.
            return found, opened

        each = _for_each(read_one, chosen, "locales read", workers_for())
        read = {locale: one for locale, (one, _) in each.items()}
        opener.opened += (path for _, opened in each.values() for path in opened)
    unmatched = catalogues.locales("reference") - catalogues.locales("hypothesis")
    lacking, warnings = [] if locales else sorted(unmatched), []
    if lacking:
        warnings.append(f"No system has these locales of the reference: {', '.join(lacking)}.")
    said = "No system has this locale. Translate it, or choose the others with --locales."
    unchecked = [Doubt("coverage", said, locale) for locale in lacking]
    unchecked += [doubt for one in read.values() for doubt in one.unchecked]
    warnings += [f"{locale}: {text}" for locale, one in read.items() for text in one.warnings]
    translated = {
        locale: PairTexts(Languages(code, locale), given, one.columns, options)
        for locale, one in read.items()
        if one.columns
    }
    side = "reference" if gold else "translation"
    if not translated:
        raise UserError(
            f"No message has a source and a {side}. {[*warnings, 'Check the paths.'][0]}"
        )
    if empty := [locale for locale in read if locale not in translated]:
        warnings.append(f"These locales have no {side}, and are left out: {', '.join(empty)}.")
    options.scoring.require_languages([code, *translated])
    if out is not None:
        tables = ("locales", "flagged", "quality", "summary", "segments")
        ResultsFolder.of("diagnose", out, opener.opened).check(tables, [PAGE])
    workers = workers_to_score(options.scoring, sum(texts.size for texts in translated.values()))
    overruled = _for_each(
        lambda locale: translated[locale].screened(overruling, locale),
        list(translated),
        "locales checked",
        workers,
        partial(load_tools, None if options.tokenized else code, bool(gold))
        if workers > 1
        else tuple,
    )

    def diagnosed(locale: str) -> Diagnosis:
        own = Screening(overruling, overruled[locale], read[locale].unchecked)
        return Diagnosis.of(translated[locale], own, [], ())

    scored = _for_each(diagnosed, list(translated), "locales scored", workers)
    diagnoses = {locale: replace(one, inputs=opener.opened) for locale, one in scored.items()}
    warnings += [f"{locale}: {text}" for locale, one in diagnoses.items() for text in one.warnings]
    untranslated = {n: read[n].untranslated + one.without_reference for n, one in diagnoses.items()}
    screening = Screening(overruling, [*chain.from_iterable(overruled.values())], unchecked)
    found = LocalesDiagnosis(
        diagnoses, untranslated, warnings=warnings, inputs=opener.opened, screening=screening
    )
    if out is not None and write:
        found.write(out)
    return found
