from numba.core import caching

from earmark import compiled


def test_a_kernel_runs_where_nothing_can_be_cached(monkeypatch, caplog):
    def double(value):
        return 2 * value

    double.__module__ = "earmark.example"
    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    monkeypatch.setattr(compiled._ANNOUNCER, "announced", False)
    monkeypatch.setattr(compiled._ANNOUNCER, "notice", "")
    with caplog.at_level("INFO", "earmark"):
        assert compiled.kernel(double)(21) == 42
    assert "$NUMBA_CACHE_DIR" in caplog.text
