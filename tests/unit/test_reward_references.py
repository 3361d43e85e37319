"""A length reward is fitted only on the dev segments that have a reference."""

import json

from shortmt.cli import main
from shortmt.files import read_json, read_lines, write_lines
from shortmt.remedies import length_reward
from shortmt.study.layout import Layout
from stored.archives import unpack


def test_a_blank_reference_does_not_count(tmp_path, monkeypatch):
    unpack("stages", tmp_path)
    monkeypatch.chdir(tmp_path)
    layout = Layout.of("stages")
    file = layout.data("en-de").raw("dev", "tgt")
    references = [line if number % 2 else "" for number, line in enumerate(read_lines(file))]
    write_lines(file, references)
    seen, by_bucket = [], length_reward.by_bucket

    def counting(counts, *others):
        seen.append(len(counts))
        return by_bucket(counts, *others)

    monkeypatch.setattr(length_reward, "by_bucket", counting)
    job = read_json(layout.run("en-de", "both", 1).folder / "jobs/fit-reward.json")["settings"]
    assert (
        main(["stage", "fit-reward", "--folder", str(layout.folder), "--job", json.dumps(job)]) == 0
    )
    assert max(seen) == sum(map(bool, references)) > 0
