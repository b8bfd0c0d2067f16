import pytest

from benchmarks import faults, services


@pytest.mark.parametrize("flags", [[], ["--only", "services"]])
def test_a_missing_redis_is_named_before_any_run(monkeypatch, tmp_path, capsys, flags):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(services, "_postgres_program", str)
    monkeypatch.setattr("sys.argv", ["faults.py", *flags])
    with pytest.raises(SystemExit, match="2"):
        faults.main()
    assert "install the package redis-server" in capsys.readouterr().err
