import gzip
import hashlib
import logging
import os
import zipfile

import pooch
import pytest

from helpers import write
from shortmt.errors import UserError
from shortmt.formats.corpora.download import MEGABYTE, Download, kept_at, obtain
from shortmt.progress import log

CONTENT = b"the corpus\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def get(server, tmp_path):
    (server.folder / "test.tgz").write_bytes(CONTENT)
    (tmp_path / "mirror").mkdir()

    def get(digest=SHA256):
        download = Download(f"{server.url}/test.tgz", ("test.tgz",), digest)
        return obtain(download, tmp_path / "cache", [tmp_path / "mirror"])

    return get


def cached(tmp_path):
    return [f.name for f in (tmp_path / "cache").rglob("*") if f.is_file() and f.name != ".lock"]


def test_a_file_is_downloaded_once(server, get):
    assert get().read_bytes() == get().read_bytes() == CONTENT
    assert len(server.requests) == 1


@pytest.mark.parametrize("digest", [SHA256, None])
def test_a_busy_server_and_a_cut_download_are_retried(server, get, tmp_path, digest):
    server.faults += [503, "cut"]
    assert get(digest).read_bytes() == CONTENT
    assert cached(tmp_path) == ["test.tgz"]


@pytest.mark.parametrize(
    ("faults", "digest", "message", "requests"),
    [(["cut"] * 3, None, "broke off", 3), ([], "0" * 64, SHA256, 3), ([404], SHA256, "404", 1)],
)
def test_a_failure_leaves_nothing(server, get, tmp_path, faults, digest, message, requests):
    server.faults += faults
    with pytest.raises(UserError, match=f"{message}.*mirror"):
        get(digest)
    assert (cached(tmp_path), len(server.requests)) == ([], requests)


def test_a_damaged_copy_is_fetched_again(get):
    get().write_bytes(b"damaged")
    assert get().read_bytes() == CONTENT


def test_the_checksum_chooses_among_mirrored_files_of_one_name(server, get, tmp_path):
    write(tmp_path / "mirror/2015/test.tgz", ["another year"])
    wanted = write(tmp_path / "mirror/2016/test.tgz", ["the corpus"])
    assert (str(get()), server.requests) == (wanted, [])
    with pytest.raises(UserError, match="different files"):
        get(None)


def test_a_mirrored_file_with_the_wrong_checksum_is_not_used(get, tmp_path):
    write(tmp_path / "mirror/test.tgz", ["another year"])
    assert get().read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("faults", "digest", "cause"),
    [
        (["cut"] * 3, SHA256, "it broke off after 14 of 1,000 bytes"),
        ([], "0" * 64, f"its sha256 is {SHA256}, where 0+ is expected"),
        ([429] * 3, SHA256, "the server answers 429 Too Many Requests"),
        (["silent"] * 3, SHA256, "Remote end closed connection without response"),
    ],
)
def test_a_failure_is_named_and_a_rerun_mends_it(
    server, get, caplog, monkeypatch, faults, digest, cause
):
    # pooch's own handler writes to the stream that it found at import, which no test can read.
    monkeypatch.setattr(pooch.get_logger(), "handlers", [caplog.handler])
    server.faults += faults
    with pytest.raises(UserError, match=f"could not be downloaded: {cause}\\. Check"):
        get(digest)
    assert len(server.requests) == 3 and get().read_bytes() == CONTENT
    assert ".part" not in caplog.text


def test_a_redirect_is_followed(server, get):
    server.faults += ["moved"]
    assert get().read_bytes() == CONTENT


def test_an_archive_that_is_labelled_as_gzip_encoded_stays_packed(server, get):
    (server.folder / "test.tgz").write_bytes(packed := gzip.compress(CONTENT))
    server.faults += ["labelled gzip"]
    assert get(hashlib.sha256(packed).hexdigest()).read_bytes() == packed


def test_a_download_keeps_its_place_and_follows_the_umask(get, tmp_path):
    before = os.umask(0o002)
    try:
        assert get().stat().st_mode & 0o777 == 0o664
    finally:
        os.umask(before)
    download = Download("flask==3.0.0", ("flask-*.whl",))
    assert kept_at(download, tmp_path) == tmp_path / "af4113b6a8b4/flask-_.whl"


def test_what_a_killed_download_left_is_removed(get, tmp_path):
    get().rename(get().with_name("tmpab_12xyz"))
    assert get().read_bytes() == CONTENT and cached(tmp_path) == ["test.tgz"]


def test_progress_is_reported(server, get, monkeypatch, caplog):
    monkeypatch.setattr("shortmt.progress.SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(log, "handlers", [caplog.handler])
    (server.folder / "test.tgz").write_bytes(bytes(3 * MEGABYTE))
    with caplog.at_level(logging.INFO, "shortmt"):
        get(None)
    assert "megabytes: 2 of 3" in caplog.text


def test_an_md5_in_capitals_and_a_file_url(tmp_path):
    (tmp_path / "a").write_bytes(CONTENT)
    digest = hashlib.md5(CONTENT).hexdigest().upper()
    download = Download((tmp_path / "a").as_uri(), ("a",), digest, "md5")
    assert obtain(download, tmp_path / "cache", []).read_bytes() == CONTENT


def test_a_wheel_comes_through_pip(tmp_path, monkeypatch):
    wheel = tmp_path / "texts-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as made:
        made.writestr(
            "texts-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: texts\nVersion: 1"
        )
        made.writestr("texts-1.dist-info/WHEEL", "Wheel-Version: 1.0")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    found = obtain(Download("texts==1", ("texts-1-*.whl",)), tmp_path / "cache", [])
    assert found.read_bytes() == wheel.read_bytes() and cached(tmp_path) == [found.name]
