import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def quick_compiler(request, monkeypatch):
    """tcc builds portable code at once. That serves the importers, as the kernels have tests of their own."""
    if not any(map(request.node.get_closest_marker, ("optimized", "full"))):
        monkeypatch.setenv("CC", "tcc")
