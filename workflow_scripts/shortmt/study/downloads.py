"""The manifests in which a study lists the files that it has downloaded."""

from pathlib import Path

from shortmt.files import read_json
from shortmt.study.layout import LENGTH, Layout
from shortmt.study.plan import plan, runs
from shortmt.study.schema import Study


def lists(study: Study) -> list[Path]:
    """The download manifests of all corpora and pretrained models, including those of `length`."""
    layout = Layout.of(study.name)
    pairs = [pair for part in ("", LENGTH) for pair in plan(study.part(part), [])]
    models = [
        layout.run(pair.name, system.name, seed).pretrained
        for pair, system, seed in runs(pairs)
        if system.pretrained and not system.base
    ]
    return list(dict.fromkeys([*(layout.data(pair).downloads for pair in study.pairs), *models]))


def incomplete(study: Study) -> list[Path]:
    """The download manifests that list a file which is missing on this machine."""

    def named(file: Path) -> list[Path]:
        listed = read_json(file)
        return [Path(entry["path"]) for entry in listed.get("files", listed).values()]

    return [
        file for file in lists(study) if file.exists() and not all(map(Path.exists, named(file)))
    ]
