"""What happens where a disk or the memory falls short."""

import errno

import pytest

from shortmt import files
from shortmt.errors import plainly


def test_without_hard_links_a_file_is_copied(tmp_path, monkeypatch):
    def refuse(*paths):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(files.os, "link", refuse)
    (tmp_path / "a").write_text("weights")
    files.link_or_copy(tmp_path / "a", tmp_path / "b")
    assert (tmp_path / "b").read_text() == "weights"


def test_a_full_disk_is_reported_with_the_final_name_and_spoils_nothing(tmp_path):
    (path := tmp_path / "out.txt").write_text("earlier")
    with pytest.raises(OSError) as raised, files.whole(path) as draft:
        draft.write_text("la")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert f"Cannot use {path}: No space left" in str(plainly(raised.value))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_too_little_memory_is_the_users_to_mend_and_a_bug_is_not():
    assert "too little memory" in str(plainly(MemoryError()))
    assert plainly(KeyError("a")) is None
