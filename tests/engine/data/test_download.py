import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.data import download
from engine.data import download as transfer
from engine.errors import InputError
from engine.reading.source import read_bytes

CONTENT = bytes(range(256)) * 2000


@pytest.fixture
def fetch(mirror):
    mirror.files["/file"] = CONTENT

    def fetch(read=read_bytes, **options):
        return download.read_remote(f"{mirror.url}/file", "file.bin", read, **options)

    return fetch


def test_reports_progress_and_downloads_once(mirror, fetch):
    shares = []
    assert fetch(progress=shares.append) == fetch() == CONTENT
    assert shares == sorted(shares)
    assert 0 < shares[0] < shares[-1] == 1
    assert mirror.requests == ["/file"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [(404, "does not have"), (503, "HTTP 503"), ("cut", "cut off"), ("stall", "stalled"), ("silent", "did not answer")],
)
def test_a_failure_is_explained_leaves_nothing_and_can_be_retried(mirror, fetch, monkeypatch, fault, message):
    mirror.faults["/file"] = fault
    with monkeypatch.context() as patch, pytest.raises(InputError, match=message):
        patch.setattr(transfer, "TIMEOUT", 0.5)
        fetch()
    assert not list(mirror.cache.iterdir())
    mirror.faults.clear()
    assert fetch() == CONTENT


@pytest.mark.parametrize("fault", [None, "unsized cut"])
def test_size_limit_holds_with_and_without_a_declared_size(mirror, fetch, monkeypatch, fault):
    monkeypatch.setattr(transfer, "MAX_DOWNLOAD_BYTES", 200_000)
    mirror.faults["/file"] = fault
    with pytest.raises(InputError, match=r"limit of 0\.2 MB"):
        fetch()
    assert not list(mirror.cache.iterdir())


def test_stopping_leaves_nothing(mirror, fetch):
    def stop(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fetch(progress=stop)
    assert not list(mirror.cache.iterdir())


def test_visitors_who_download_at_once_each_get_the_whole_file(mirror, fetch):
    in_step = threading.Barrier(3, timeout=20)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: fetch(progress=lambda share: in_step.wait()), range(3)))
    assert results == [CONTENT] * 3
    assert [path.name for path in mirror.cache.iterdir()] == ["file.bin"]


def test_a_damaged_cached_file_is_replaced(mirror, fetch):
    def read(path):
        if read_bytes(path) != CONTENT:
            raise InputError("damaged")
        return "whole"

    fetch()
    (mirror.cache / "file.bin").write_bytes(b"damaged")
    assert fetch(read) == "whole"
    assert (mirror.cache / "file.bin").read_bytes() == CONTENT


def test_an_unusable_cache_folder_is_named(mirror, fetch):
    mirror.cache.touch()
    with pytest.raises(InputError, match="ARRAYLAB_CACHE"):
        fetch()


@pytest.mark.parametrize("fault", [429, 500, 503, "drop", "cut"])
def test_a_busy_server_or_a_dropped_connection_gets_three_tries(mirror, fetch, fault):
    mirror.faults["/file"] = [fault] * 5
    with pytest.raises(InputError):
        fetch()
    assert len(mirror.requests) == 3
    assert len(mirror.pauses) == 2
    assert fetch() == CONTENT
    assert len(mirror.requests) == 6


@pytest.mark.parametrize("status", [403, 404])
def test_a_refusal_is_not_tried_again(mirror, fetch, status):
    mirror.faults["/file"] = status
    with pytest.raises(InputError):
        fetch()
    assert mirror.requests == ["/file"]


def test_being_offline_is_told_at_once(mirror, fetch):
    mirror.stop()
    with pytest.raises(InputError, match="internet connection"):
        fetch()
    assert not mirror.pauses


def test_nothing_is_on_the_disk_until_the_file_is_whole_so_a_kill_leaves_nothing(mirror, fetch):
    seen = []
    fetch(progress=lambda share: seen.extend(mirror.cache.iterdir()))
    assert not seen and [path.name for path in mirror.cache.iterdir()] == ["file.bin"]
