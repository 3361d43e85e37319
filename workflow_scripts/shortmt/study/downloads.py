"""The manifests in which a study lists the files that it has downloaded."""

from pathlib import Path

from shortmt.files import read_json
from shortmt.study.plan import download_lists
from shortmt.study.schema import Study


def incomplete(study: Study) -> list[Path]:
    """The download manifests that list a file which is missing on this machine."""

    def named(file: Path) -> list[Path]:
        listed = read_json(file)
        return [Path(entry["path"]) for entry in listed.get("files", listed).values()]

    return [
        file
        for file in download_lists(study)
        if file.exists() and not all(map(Path.exists, named(file)))
    ]
