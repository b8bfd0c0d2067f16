import errno
import multiprocessing
import sqlite3
from pathlib import Path

from autometrics.cache import Cache


def _fill(folder, job):
    cache = Cache(folder)
    for n in range(300):
        cache.put(f"{job}-{n}", [job, n, "汉\n" * 900])
        cache.put("shared", job)


def test_jobs_that_write_at_once_lose_nothing_and_take_no_locks(tmp_path, monkeypatch):
    monkeypatch.setattr("autometrics.cache._FILES", 2)
    monkeypatch.setattr(sqlite3, "connect", None)
    with multiprocessing.get_context("fork").Pool(4) as pool:
        pool.starmap(_fill, [(tmp_path / "cache", job) for job in range(4)])
    cache = Cache(tmp_path / "cache")
    assert all(cache.get(f"{job}-{n}")[:2] == [job, n] for job in range(4) for n in range(0, 300, 15))
    assert cache.get("shared") in range(4)


def test_a_line_that_is_cut_short_or_overwritten_is_a_miss_and_harms_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr("autometrics.cache._FILES", 1)
    cache = Cache(tmp_path)
    for key in ("overwritten", "whole", "cut"):
        cache.put(key, f"{key} 123456")
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes().replace(b"123456", b"123999", 1)[:-4])
    cache.put("later", 1)
    cache.put("later", 2)
    assert list(map(cache.get, ["overwritten", "whole", "cut", "later"])) == [
        None,
        "whole 123456",
        None,
        2,
    ]


def test_a_full_disk_is_said_once_and_the_run_keeps_its_results(tmp_path, monkeypatch, caplog):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        cache = Cache(tmp_path)
        patch.setattr(Path, "open", full)
        cache.put("a", 1)
        cache.put("b", 2)
        assert (cache.get("a"), cache.get("b")) == (1, 2)
    [said] = caplog.messages
    assert "No space left on device" in said


def test_the_released_cache_is_read_with_the_log_that_a_killed_job_left(tmp_path):
    released = sqlite3.connect(tmp_path / "cache.sqlite3", isolation_level=None)
    released.executescript(
        "PRAGMA journal_mode=WAL; CREATE TABLE results (key TEXT, value TEXT);"
        "INSERT INTO results VALUES ('a', '1')"
    )
    cache = Cache(tmp_path / "cache")
    assert cache.get("a") == 1
    cache.put("a", 2)
    assert cache.get("a") == 2
    released.close()
    (tmp_path / "cache.sqlite3").write_text("damaged")
    cache = Cache(tmp_path / "cache")
    assert (cache.get("a"), cache.get("b")) == (2, None)
