"""`diagnose`: the analysis of any system's output, with no training."""

import sys
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

from shortmt.errors import UserError, suggest
from shortmt.evaluation.diagnosis.catalogues import Catalogues, Locale
from shortmt.evaluation.diagnosis.result import Diagnosis, check_folder
from shortmt.evaluation.diagnosis.scoring import PairTexts
from shortmt.evaluation.gate.decision import Screening
from shortmt.evaluation.inputs import AlignedTexts, Files, Given, Opener, Systems, Texts, listed
from shortmt.evaluation.options import check_tool_name, checked_codes, options_of
from shortmt.formats.columns import origins_in
from shortmt.formats.doubts import Overruling
from shortmt.formats.labels.read import read_labels
from shortmt.formats.roles import TEXT_ROLES
from shortmt.formats.streams import Input
from shortmt.metrics.flags import FLAGS
from shortmt.metrics.measures import FLAG_RATES, REFERENCE_SCORES
from shortmt.metrics.scorer import workers_to_score
from shortmt.metrics.ter import ERROR_TYPES
from shortmt.parallel import FEWEST_TEXTS, results_of
from shortmt.report.folder import TEMPLATE, template_of
from shortmt.text.buckets import DEFAULT_EDGES
from shortmt.text.languages import without_varieties

# An optional metric such as `comet` may share its name with a tool, whose column is `score_comet`.
OUR_METRICS = {*REFERENCE_SCORES, *ERROR_TYPES, *FLAGS, *FLAG_RATES, "flags", "ter_pyter"}
DRAWING = "shortmt.report.page"
LONG_WORK = 100_000  # Outputs. With more, Matplotlib's memory matters, and not its time to load.


def diagnose(
    pair: str,
    source: Texts,
    systems: Systems,
    references: "Texts | None" = None,
    *,
    tokenized: bool = False,
    case_sensitive: bool = False,
    edges: Sequence[int] = DEFAULT_EDGES,
    documents: "Texts | None" = None,
    labels: "Texts | None" = None,
    weights: "Texts | None" = None,
    scores: Mapping[str, Mapping[str, Texts]] | None = None,
    encoding: str | None = None,
    pyter: bool = False,
    metrics: Sequence[str] = (),
    semantic: bool | str = False,
    precision: str = "auto",
    comet_model: str | None = None,
    cometkiwi_model: str | None = None,
    human: Files | None = None,
    keep_untranslated: bool = False,
    resamples: int = 1000,
    seed: int = 1,
    overrule: Collection[str] = (),
    out: Path | str | None = None,
    write: bool = True,
    pdf: bool = False,
) -> Diagnosis:
    """Find how much worse some systems are on short inputs, in which way, and on which lines.

    A file is a path, or `-` for standard input, in any format of docs/files.md. `FORMAT:` may
    stand before it and `::COLUMN` after it. If the systems are folders of locales, the pair's
    locale is read from them.

    In place of a file you may give a list of texts, a series or a data frame. Where several files
    may be given, a list of strings is texts if it has one for each segment of the source, and
    they are not the names of files. A `Path` is always a file, and a series is always texts.

    Args:
        pair: The languages, such as `en-de`.
        source: The text that was translated.
        systems: Each system's output, by name; the first is the baseline. Several files under one
            name are its seeds. Files without a name give every system that they hold.
        references: One file or several. Without any, only the flags are counted.
        tokenized: Split words at spaces alone.
        case_sensitive: Let TER count a difference in case as an error.
        edges: The greatest source length, in words, of each bucket but the last.
        documents: A document id for each line, so that the bootstrap resamples whole documents.
        labels: A label for each line, such as its domain. Each becomes the split `test:<label>`.
        weights: A weight for each line, such as its frequency. It multiplies the line's counts.
        scores: Another tool's score for each line, by the tool's name and then by system.
        encoding: The encoding of every file that has no byte-order mark.
        pyter: Add the column `ter_pyter`.
        metrics: More metrics to compute, by their names, such as those of a plug-in.
        semantic: Add similarity, and the flags that need a multilingual encoder. It is the
            encoder's name, `labse` or `small`. True stands for `labse`.
        precision: `full` keeps that encoder in float32, where `auto` may choose bfloat16.
        comet_model: Add the metric `comet` with this checkpoint: a name on the Hub, or a path.
        cometkiwi_model: The same for `cometkiwi`.
        human: Files of human labels for the outputs, to show beside the scores.
        keep_untranslated: In a folder with no reference, score what no system translated too.
        resamples: Bootstrap resamples for each confidence interval.
        seed: The random seed of the bootstrap.
        overrule: The checks of docs/diagnose.md that gave a false alarm. They are recorded.
        out: A folder for the tables and the report. It is checked before anything is scored.
        write: False only checks `out`, so that a gate can still refuse before anything is written.
        pdf: Write the figures as PDF too, and not only as SVG.

    Raises:
        UserError: For a mistake in the input. The message says where it is and how to fix it.
    """
    codes, overruling = checked_codes(pair, encoding), Overruling(overrule)
    name = "-".join(without_varieties(codes))
    options = options_of(
        tokenized=tokenized,
        case_sensitive=case_sensitive,
        edges=edges,
        pyter=pyter,
        metrics=metrics,
        semantic=semantic,
        precision=precision,
        comet_model=comet_model,
        cometkiwi_model=cometkiwi_model,
        resamples=resamples,
        seed=seed,
    )
    with tempfile.TemporaryDirectory() as scratch:
        opener = Opener(codes, encoding, Path(scratch))
        original = opener.source(source)
        gold = [
            f for one in opener.each(references) for f in opener.several(one, "reference").values()
        ]
        outputs = opener.systems(systems)
        in_folders = any(file.path.is_dir() for files in outputs.values() for file in files)
        ids = None if documents is None else opener.input(documents, "the documents")
        given = Given(
            original,
            gold,
            outputs,
            _outside_scores(scores or {}, outputs, opener),
            ids or (None if in_folders else origins_in(original, codes).get("document")),
            None if labels is None else opener.input(labels, "the labels"),
            None if weights is None else opener.input(weights, "the weights", exact=True),
        )
        labelled = [read_labels(opener.whole(f), pair, encoding=encoding) for f in listed(human)]
        if out is not None:
            inputs = [*opener.opened, *(file for one in labelled for file in one.files)]
            extras = bool(options.scoring.semantic), bool(labelled), pdf
            check_folder(out, inputs, name, len(gold), len(outputs), *extras)
        if in_folders:
            columns, read = _one_locale(given, opener, keep_untranslated)
        else:
            columns, read = AlignedTexts.read(given.wanted(), codes), Locale(None, 0)
    texts = PairTexts(codes, given, columns, options)

    @cache
    def screening() -> Screening:
        return Screening(overruling, texts.screened(overruling), read.unchecked)

    def diagnosed(meanwhile: Callable[[], object] = tuple) -> Diagnosis:
        return Diagnosis.of(
            texts, screening(), read.warnings, opener.opened, labelled, meanwhile, pdf
        )

    def prepare() -> None:
        screening()
        if draws_early:
            _load_drawing()

    draws_early = out is not None and texts.size <= LONG_WORK
    if options.scoring.semantic:
        texts.embed_ahead(prepare)
    if not draws_early or DRAWING in sys.modules:
        found = diagnosed()
    elif texts.size < FEWEST_TEXTS:  # All of it takes about as long as loading Matplotlib.
        (found,) = results_of([diagnosed], workers_to_score(options.scoring), _load_drawing)
    else:
        found = diagnosed(_load_drawing)
    if out is not None and write:
        found.write(out)
    return found


def _load_drawing() -> None:
    import_module(DRAWING)
    import_module("matplotlib.backends.backend_svg")
    template_of(TEMPLATE)


def _one_locale(
    given: Given, opener: Opener, keep_untranslated: bool
) -> tuple[AlignedTexts, Locale]:
    if any(role not in TEXT_ROLES for _, role in given.wanted()):
        raise UserError(
            "Documents, labels, weights and scores go line by line, so they cannot be given for "
            "a folder of locales. Remove them, or diagnose one catalogue."
        )
    catalogues = Catalogues(given.wanted(), opener)
    locale = catalogues.find(opener.languages.target)
    read = catalogues.read(locale, keep_untranslated)
    if not read.columns:
        why = [*read.warnings, "Check the paths."][0]
        raise UserError(f"No message is translated into {locale}. {why}")
    if read.untranslated:
        read.warnings.append(
            f"{read.untranslated:,} messages that are not translated are left out."
        )
    if locale != opener.languages.target:
        read.warnings.append(f"The locale {locale} is read for {opener.languages.target}.")
    return read.columns, read


def _outside_scores(
    scores: Mapping[str, Mapping[str, Texts]], outputs: dict[str, list[Input]], opener: Opener
) -> dict[tuple[str, int], dict[str, Input]]:
    """For each system and seed, its file of each tool's scores."""
    found: dict[tuple[str, int], dict[str, Input]] = {
        (name, seed): {} for name, files in outputs.items() for seed in range(1, len(files) + 1)
    }
    for tool, by_system in scores.items():
        check_tool_name(tool)
        if tool in OUR_METRICS:
            raise UserError(f"'{tool}' is the name of one of shortmt's own. Call it 'my-{tool}'.")
        if list(by_system) == [""] and len(outputs) == 1:  # The only system need not be named.
            by_system = dict.fromkeys(outputs, by_system[""])
        for name in by_system.keys() - outputs.keys():
            raise UserError(f"{tool}: there is no system '{name}'. {suggest(name, outputs)}")
        for name, runs in outputs.items():
            files = opener.each(by_system.get(name))
            if len(files) != len(runs):
                raise UserError(
                    f"{tool}: '{name}' has {len(runs)} output file(s) and {len(files)} of scores. "
                    "Give one for each, in the same order."
                )
            for seed, file in enumerate(files, 1):
                found[name, seed][tool] = opener.input(file, f"the {tool} of {name}", exact=True)
    return found
