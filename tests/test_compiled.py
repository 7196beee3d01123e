import shutil
import subprocess
import sys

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


def test_a_changed_constant_reaches_a_cached_kernel_of_another_module(tmp_path):
    (package := tmp_path / "earmark").mkdir()
    shutil.copy(compiled.__file__, package)
    (package / "__init__.py").touch()
    (package / "loop.py").write_text(
        "from earmark.compiled import kernel\nfrom earmark.sizes import SIZE\n@kernel\ndef size():\n    return SIZE\n"
    )
    script, seen = "from earmark.loop import size; print(size(), len(size.stats.cache_hits))", []
    for size in (480, 480, 512):
        (package / "sizes.py").write_text(f"SIZE = {size}\n")
        seen.append(subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).split())
    assert seen == [["480", "0"], ["480", "1"], ["512", "0"]]
