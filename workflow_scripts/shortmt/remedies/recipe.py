"""A system with its remedies, as settings. A study's job and an exported folder both store one."""

import json
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from shortmt import facts, first_defaults
from shortmt.errors import UserError
from shortmt.extensions import Configured, Extension
from shortmt.files import checksum, iter_lines
from shortmt.formats.preprocessing import prepared
from shortmt.progress import warn_once
from shortmt.remedies.base import Remedy, Source, Sources
from shortmt.remedies.mbr import Choice
from shortmt.remedies.registry import REMEDIES
from shortmt.remedies.reranking import Reranker
from shortmt.remedies.stored import Retrieval, rerankers
from shortmt.remedies.wrapping import as_lines, remedied
from shortmt.systems.base import Task
from shortmt.systems.candidates import Pools
from shortmt.systems.exported import (
    MANIFEST,
    FolderLayout,
    Manifest,
    check_libraries,
    check_listed,
    checked_manifest,
    damaged,
    permitted,
    stored_settings,
)
from shortmt.systems.registry import BACKENDS, Setup
from shortmt.systems.spec import Spec
from shortmt.systems.translator import (
    LINE_BREAKS,
    Answer,
    Around,
    Segment,
    Translator,
    Usage,
    Wrapper,
    split_searches,
)
from shortmt.text.cleaning import clean
from shortmt.text.words import tokenizer


def _prepared(task: Task, segments: Sequence[Segment]) -> tuple[list[list[str]], list[list[str]]]:
    """Their words and subwords. A pair with no training text has no subwords of its own."""
    sources = [one.text for one in segments]
    if task.joint is not None:
        return prepared(sources, task.pair, task.data, task.joint)
    words = list(map(tokenizer(task.languages.source).split, sources))
    return words, words


class _Prefixed(Wrapper):
    """Gives each segment the subwords of a remedy's hook `prefix`, as its model was trained."""

    def __init__(self, inner: Translator, remedy: Remedy, task: Task, max_tokens: int) -> None:
        super().__init__(inner)
        self._remedy, self._task, self._max_tokens = remedy, task, max_tokens

    def _prefixed(self, segments: Sequence[Segment]) -> list[Segment]:
        words, subwords = (list(map(" ".join, texts)) for texts in _prepared(self._task, segments))
        sources = Sources(words, subwords, self._task.data, self._max_tokens, self._task.threads)
        both = zip(segments, self._remedy.prefixes(sources), strict=True)
        return [one._replace(match=tuple(prefix)) for one, prefix in both]

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return self.inner.answers(self._prefixed(segments))

    def n_best(self, segments: Sequence[Segment], size: int) -> Pools:
        return self.inner.n_best(self._prefixed(segments), size)


class _Reranked(Wrapper):
    """Answers with what remedies choose from n-best lists."""

    def __init__(self, inner: Translator, reranker: Reranker, task: Task, fitted: Path) -> None:
        super().__init__(inner)
        self._reranker, self._task, self._fitted = reranker, task, fitted

    def _chosen(self, segments: Sequence[Segment]) -> list[Answer]:
        def sources() -> Iterable[Source]:
            words, subwords = _prepared(self._task, segments)
            return map(Source, map(len, words), map(len, subwords))

        lists = self.inner.n_best(segments, self._task.candidates)
        chosen = self._reranker.chosen(lists, self._fitted, sources)
        return [Answer(str(one.text), not one.at_limit) for one in chosen]

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return split_searches(segments, self._chosen, self.inner.answers)


class _AsInTheStudy(Wrapper):
    """Cleans text as the corpus was cleaned, and notes in the task which outputs were cut off."""

    def __init__(self, inner: Translator, task: Task, searches: bool) -> None:
        super().__init__(inner)
        self._task, self.searches = task, searches

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        if not segments:  # A plug-in may fail on none, and `tm` would index its corpus in vain.
            return []
        segments = [one.saying(clean(one.text)) for one in segments]
        found = self.inner.answers(segments)
        both = zip(segments, found, strict=True)
        self._task.cut_off.update(one.text for one, answer in both if not answer.whole)
        return found

    def training_pairs(self) -> Iterable[tuple[str, str]] | None:
        sources, targets = (self._task.data.raw("train", side) for side in ("src", "tgt"))
        if self._task.joint is None or not sources.exists():
            return None
        return zip(iter_lines(sources), iter_lines(targets), strict=True)


class Recipe(Setup):
    """All that translates raw text as one of a study's systems does, but for its files' places."""

    version = 4
    registries = (BACKENDS, REMEDIES)

    system: str
    """The system's name in its study."""
    # Only `remedies.stored` turns `choice`, `rewarded` and `retrieve` into remedies, and says why.
    choice: Choice
    """How `mbr` chooses from an n-best list."""
    rewarded: bool
    """Whether a length reward has a part in that choice."""
    remedies: tuple[Configured, ...] = ()
    """The other remedies that act on raw text or on n-best lists."""
    retrieve: Retrieval | None = None
    """What is put before each source, if the model was trained so."""

    def every_remedy(self) -> list[Remedy]:
        """The remedies that act when it translates, however each is stored."""
        listed = [one.load(REMEDIES) for one in self.remedies]
        found = [one for one in listed if "choice" not in one.hooks]
        found += rerankers(self.choice, self.rewarded, listed)
        return [*found, self.retrieve.remedy()] if self.retrieve else found

    @property
    def is_fitted(self) -> bool:
        """Whether a remedy needs the file of what it has fitted on dev."""
        return any("fit" in one.hooks for one in self.every_remedy())

    def unused(self) -> dict[str, Any]:
        return {"retrieve": self.retrieve.unused()} if self.retrieve else {}

    def extensions(self) -> list[tuple[Configured, Extension]]:
        stored = list(self.remedies)
        if self.retrieve and self.retrieve.plug_in:
            stored.append(self.retrieve.plug_in)
        return [*super().extensions(), *((one, one.load(REMEDIES)) for one in stored)]

    def bare(self, task: Task, scored: bool = False) -> Translator:
        """The system without these remedies. If it is an exported folder, it has its own."""
        if self.spec and self.spec.folder:
            return Export(OpenFolder(self.spec, task.pair, task.threads), scored=scored)
        return self.backend.load(BACKENDS).open(task)

    def _remedies_with(self, added: Sequence[Remedy]) -> list[Remedy]:
        by_name = {one.name: one.load(REMEDIES) for one in self.remedies}
        for one in added:
            by_name[one.name] = one.amending(by_name[one.name]) if one.name in by_name else one
        remedies = [by_name[name] for name in REMEDIES if name in by_name]
        if self.retrieve and any("around" in r.hooks and not r.keeps_order for r in remedies):
            raise UserError(
                f"{self.system} is fed matches from a translation memory, which these remedies "
                "would disturb. Choose another system."
            )
        return remedies

    def around(
        self,
        bare: Translator,
        task: Task,
        rewards: Path,
        added: Sequence[Remedy] = (),
        scored: bool = False,
        document: int | None = None,
    ) -> Translator:
        """Put its remedies around `bare`, and those `added`, which amend any of the same name.

        `rewards` is the file of what a remedy has fitted on dev, if one has. `document` is the
        most segments in a call, if each call is one document.
        """

        def sized(remedy: Remedy) -> Remedy:
            return remedy.for_document(document) if document else remedy

        remedies, inner = list(map(sized, self._remedies_with(added))), bare
        if self.retrieve:
            inner = _Prefixed(inner, sized(self.retrieve.remedy()), task, self.retrieve.max_tokens)
        if self.candidates:
            choosers = rerankers(self.choice, self.rewarded, remedies)
            inner = _Reranked(inner, Reranker(choosers, inner.languages.target), task, rewards)
        # To a study's remedies, a SPEC gives only text, even if it names a model.
        inner = _AsInTheStudy(inner, task, searches=bare.searches and not self.spec)
        return remedied(inner, remedies, scored)


def _recipe_in(manifest: Manifest, folder: Path) -> Recipe:
    """Read an exported folder's recipe, and warn of what this release does otherwise."""
    try:
        recipe = first_defaults.stored_job(Recipe, stored_settings(manifest, folder))
        extensions = recipe.extensions()
    except ValidationError as error:
        raise damaged(folder / MANIFEST, error, manifest.shortmt) from None
    changed = [then.name for then, now in extensions if then.version != now.version]
    if manifest.job_version != recipe.version:
        changed.append("translate")
    for name in changed:
        warn_once(
            f"shortmt {manifest.shortmt} exported {folder}, and `{name}` differs in this release. "
            "It translates as this release does, so its card's scores are those of the earlier one."
        )
    # What a SPEC names may be installed, and runs only with the user's trust.
    files = (file for _, now in extensions if now.name != "live" for file in now.local_files())
    check_listed(files, manifest, folder)
    return recipe


class OpenFolder:
    """An exported folder that has been checked, with its recipe, and its bare system opened."""

    def __init__(self, spec: Spec, pair: str, threads: int) -> None:
        assert spec.folder
        manifest, layout = checked_manifest(spec, pair), FolderLayout(spec.folder.resolve())
        recipe = _recipe_in(manifest, layout.folder)
        if recipe.spec:
            recipe = recipe.with_spec(permitted(recipe.spec, spec, layout))
        if spec.precision:
            decoding = recipe.decoding.model_copy(update={"precision": spec.precision})
            recipe = recipe.model_copy(update={"decoding": decoding})
        check_libraries(manifest, spec.target)
        self.recipe, self.rewards = recipe, layout.rewards
        self.task = recipe.task(layout.data, layout.model, threads, exported=True)
        self.bare = recipe.bare(self.task)
        self.usage = Usage()  # It counts the folder's strings, and not what its remedies ask.
        self.settings = {"spec": spec.spec, "manifest": checksum(layout.folder / MANIFEST)}


class Export(Around):
    """An exported folder with its remedies. Each line of a text goes alone, as in the study."""

    def __init__(
        self,
        folder: OpenFolder,
        added: Sequence[Remedy] = (),
        scored: bool = False,
        document: int | None = None,
    ) -> None:
        """The rest is as for `Recipe.around`. If `scored`, it gives what its study scored."""
        around = folder.recipe.around
        super().__init__(around(folder.bare, folder.task, folder.rewards, added, scored, document))
        self.task, self.usage = folder.task, folder.usage
        self._settings, self._scored = folder.settings, scored

    def settings(self) -> dict[str, Any]:
        precision = self.inner.settings().get("precision")
        return self._settings | ({"precision": precision} if precision else {})

    def _lines(self, lines: Sequence[Segment]) -> list[str]:
        if self._scored:
            return as_lines(self.inner, [one.saying(clean(one.text)) for one in lines])
        return self.inner.translations(lines)

    def translations(self, segments: Sequence[Segment]) -> list[str]:
        self.usage.calls += 1
        self.usage.translated += len({one.text for one in segments if one.text.strip()})
        facts.note(usage=json.dumps(self.usage.counts()))
        split = [LINE_BREAKS.split(one.text) for one in segments]  # Lines and breaks take turns.
        both = zip(segments, split, strict=True)
        lines = [one.saying(line) for one, pieces in both for line in pieces[::2]]
        outputs = iter(self._lines(lines) if lines else ())
        for pieces in split:
            own = zip(pieces[::2], islice(outputs, len(pieces[::2])), strict=True)
            pieces[::2] = [output if piece.strip() else piece for piece, output in own]
        return list(map("".join, split))

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        both = zip(segments, self.translations(segments), strict=True)
        cut_off = self.task.cut_off if self._scored else ()
        return [Answer(text, clean(one.text) not in cut_off) for one, text in both]
