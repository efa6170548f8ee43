import pytest


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    """Each test starts with nothing cached, and can download only from a mirror that it names."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("VERIGRAD_DATA_MIRROR", (tmp_path / "no-mirror").as_uri())
