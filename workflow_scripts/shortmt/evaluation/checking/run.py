"""`check`: translates strings and their variants with live systems, and scores the outputs."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from shortmt.errors import UserError
from shortmt.evaluation.checking.result import Check, check_folder
from shortmt.evaluation.checking.strings import read_strings, sampled
from shortmt.evaluation.checking.tables import ScoredVariants, StringVariant
from shortmt.evaluation.checking.variants import ORIGINAL, VARIANTS, check_names, variants_of
from shortmt.evaluation.gate.decision import Screening
from shortmt.evaluation.inputs import Opener, Texts
from shortmt.evaluation.options import checked_codes, options_of
from shortmt.evaluation.screening import Side, doubts, doubts_of_outputs
from shortmt.formats.doubts import Overruling
from shortmt.progress import log
from shortmt.remedies.registry import Named
from shortmt.remedies.wrapping import remedies_around
from shortmt.systems.spec import ONLY_FOR, Spec, checked_spec
from shortmt.systems.translator import Segment
from shortmt.text.languages import CARRIERS, without_varieties
from shortmt.translation import OpenSystem, SpecOrFunction, open_system

EDGES = (1, 3, 6, 10)


def _opened(
    systems: SpecOrFunction | Mapping[str, SpecOrFunction],
    pair: str,
    options: Mapping[str, Any],
    has_encoder: bool,
) -> dict[str, OpenSystem]:
    def opened(one: SpecOrFunction) -> OpenSystem:
        spec = one.spec if isinstance(one, Spec) else one
        # With an encoder, `precision` has a use even if no system takes it.
        kind = checked_spec(spec, {}).kind if isinstance(spec, str) else None
        is_spared = has_encoder and kind not in ONLY_FOR["precision"]
        own = {key: value for key, value in options.items() if key != "precision" or not is_spared}
        return open_system(one, pair, **own)

    if not isinstance(systems, Mapping):
        only = opened(systems)
        return {only.settings["spec"]: only}
    if not systems:
        raise UserError("There is no system to check. Give one: --system SPEC.")
    for name in systems:
        if not (isinstance(name, str) and name and name.isprintable()):
            raise UserError(f"The system {name!r} needs a printable name.")
    return {name: opened(one) for name, one in systems.items()}


def check(
    pair: str,
    system: SpecOrFunction | Mapping[str, SpecOrFunction],
    source: "Texts | None" = None,
    *,
    variants: Collection[str] = tuple(VARIANTS),
    sample: int | None = None,
    edges: Sequence[int] = EDGES,
    encoding: str | None = None,
    semantic: bool | str = False,
    resamples: int = 1000,
    seed: int = 1,
    overrule: Collection[str] = (),
    out: Path | str | None = None,
    write: bool = True,
    remedies: Named = (),
    **options: Any,
) -> Check:
    """Find a system's failures on short strings, with no reference.

    Each string is translated as it is, and in variants that should not change its meaning.

    Args:
        pair: The languages, such as `en-de`.
        system: A SPEC such as `hf:google-t5/t5-small`, or a function from a list of strings to a
            list of their translations. A mapping names several, and the first is the baseline.
        source: A file in any format of docs/files.md, a folder of locales, or a list of strings.
            By default, the English strings that come with shortmt.
        variants: The variants to make, by the names in docs/check.md. The original is always made.
        sample: Check only this many strings, drawn at random.
        edges: The greatest length, in words, of the strings of each bucket but the last.
        encoding: The file's encoding, if it is neither UTF-8 nor UTF-16.
        semantic: Add similarity, and the flags that need a multilingual encoder. It is the
            encoder's name, `labse` or `small`. True stands for `labse`.
        resamples: Bootstrap resamples for each confidence interval.
        seed: The random seed of the bootstrap and of the sample.
        overrule: The checks of docs/diagnose.md that gave a false alarm. They are recorded.
        out: A folder for the tables and the report. It is checked before anything is translated.
        write: False only checks `out`, so that a gate can still refuse before anything is written.
        remedies: For every system, names such as `protect`, or a mapping to their settings.
        options: For every system, the options of docs/check.md, such as `model` or `prompt`.
            `precision` is for the encoder too.

    Raises:
        UserError: For a mistake in the input, or a system that fails.
    """
    codes = checked_codes(pair, encoding)
    languages = without_varieties(codes)
    variants = [variants] if isinstance(variants, str) else variants
    check_names(variants)
    overruling = Overruling(overrule)
    precision = (options.get("precision") if semantic else None) or "auto"
    how = options_of(
        edges=edges, semantic=semantic, precision=precision, resamples=resamples, seed=seed
    )
    how.scoring.require_languages(codes)
    with tempfile.TemporaryDirectory() as scratch:
        opener = Opener(codes, encoding, Path(scratch))
        strings = sampled(read_strings(source, opener), sample, seed)
    places = [(string.file, string.line) for string in strings]
    given = Side("The source", [string.text for string in strings], places)
    overruled = overruling.settle(doubts(codes, given))
    if out is not None:
        check_folder(out, opener.opened, "-".join(languages))
    cases = [
        StringVariant(number, string, variant)
        for number, string in enumerate(strings, 1)
        for variant in variants_of(string.text, string.syntax, languages, variants)
    ]
    warnings = []
    if "sentence" in variants and languages.source not in CARRIERS:
        reason = f"shortmt has no sentence in '{languages.source}' to put a string in"
        if {*variants} != {*VARIANTS}:
            raise UserError(f"--variants: {reason}. Remove `sentence`.")
        warnings.append(f"The variant `sentence` is left out: {reason}.")
    systems, outputs = _opened(system, pair, {**options, "remedies": remedies}, bool(semantic)), {}
    for name, one in systems.items():
        if remedy := next((r.name for r in remedies_around(one.translator) if r.reads_flags), None):
            warnings.append(
                f"{name} has `{remedy}`, which chooses outputs by the flags that are counted here. "
                "Fewer flags do not show that they are right: judge it by references."
            )
        log.info(f"{name}: {len(strings):,} strings make {len(cases):,} texts to translate")
        outputs[name] = one.answers(
            Segment(case.variant.text, case.string.context, case.string.syntax) for case in cases
        )
    scored = ScoredVariants(codes, cases, outputs, how)
    is_original = scored.splits[f"test:{ORIGINAL}"]
    sides = [
        Side(run.system, list(compress(run.texts, is_original)), places, is_in_step=True)
        for run in scored.runs
    ]
    overruled += overruling.settle(doubts_of_outputs(codes, given, [], sides))
    warnings += [doubt.warning for doubt in overruled]
    found = Check.of(scored, systems, warnings, opener.opened, Screening(overruling, overruled))
    if out is not None and write:
        found.write(out)
    return found
