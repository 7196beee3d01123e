import shutil
import subprocess
import sys

import pytest
from numba.core import caching

from earmark import compiled


def test_a_kernel_runs_where_nothing_can_be_cached(monkeypatch, caplog):
    def double(value):
        return 2 * value

    double.__module__ = "earmark.example"
    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    monkeypatch.setattr(compiled.Notice, "given", False)
    monkeypatch.setattr(compiled.Notice, "text", "")
    with caplog.at_level("INFO", "earmark"):
        assert compiled.kernel(double)(21) == 42
    assert "$NUMBA_CACHE_DIR" in caplog.text


@pytest.fixture
def in_new_process(tmp_path):
    """Write modules of a package that has only `compiled` besides, run a script there, and give what it printed."""
    package = tmp_path / "earmark"
    shutil.copytree(compiled.__path__[0], package / "compiled")
    (package / "__init__.py").touch()

    def run(script, **modules):
        for name, source in modules.items():
            (package / f"{name}.py").write_text(f"import numpy as np\nfrom earmark.compiled import kernel\n{source}\n")
        return subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).split()

    return run


def test_a_kernel_is_compiled_again_only_when_what_it_imports_has_changed(in_new_process):
    loop = (
        "from earmark import sizes\nfrom earmark.sizes import TABLE, inner\n"
        "@kernel\ndef size():\n    return TABLE[1000] + inner() + sizes.HOP"
    )
    sizes = "TABLE = np.zeros(2000, int)\nTABLE[1000], SIZE, HOP, UNUSED = {}, {}, {}, {}\n"
    sizes += "@kernel\ndef inner():\n    return SIZE + {}"
    script = "from earmark.loop import size; print(size(), len(size._dispatcher.stats.cache_hits))"
    assert in_new_process(script, loop=loop, sizes=sizes.format(0, 0, 0, 0, 0)) == ["0", "0"]
    assert in_new_process(script, sizes=sizes.format(0, 0, 0, 9, 0)) == ["0", "1"]
    for total, numbers in enumerate([(1, 0, 0, 0, 0), (1, 1, 0, 0, 0), (1, 1, 1, 0, 0), (1, 1, 1, 0, 1)], 1):
        assert in_new_process(script, sizes=sizes.format(*numbers)) == [str(total), "0"]


def test_a_cached_kernel_runs_without_the_compiler_and_a_new_one_still_compiles(in_new_process):
    loop = "@kernel\ndef place(value):\n    return np.searchsorted(np.arange(5) ** 2, value)"
    assert in_new_process("from earmark.loop import place; print(place(4))", loop=loop) == ["2"]
    script = (
        "import sys; from earmark.loop import place;"
        "print(place(9), *{'numba.np.arraymath', 'numba.np.arrayobj', 'scipy.linalg'} & set(sys.modules), place(0.5))"
    )
    assert in_new_process(script) == ["3", "1"]


def test_a_cached_kernel_can_raise_and_be_called_by_a_new_one(in_new_process):
    loop = "@kernel\ndef ones(count):\n    return np.ones(count)\n@kernel\ndef total():\n    return ones(3).sum()"
    script = "from earmark.loop import *\ntry: print(len(ones(2))), ones(-1)\nexcept ValueError: print('refused')"
    assert in_new_process(script, loop=loop) == ["2", "refused"]
    assert in_new_process(f"{script}\nprint(total())") == ["2", "refused", "3.0"]
