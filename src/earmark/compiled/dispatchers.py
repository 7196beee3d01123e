"""How Numba compiles a kernel, and keeps its machine code on disk. Nothing else relies on its internals."""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys
from numba.extending import _Intrinsic

from earmark.compiled import Kernel, Notice, announce_compiling

# Sums may be reordered so that they vectorise. Infinity keeps its meaning, because DTW uses it.
_FAST_MATH = ("reassoc", "contract", "nsz", "arcp")
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def dispatcher(function: Callable[..., Any]) -> Any:
    """As `numba.njit(cache=True)` gives, with a cache that is quicker to load and is never stale."""
    compiled = numba.njit(function, fastmath=set(_FAST_MATH), **_OPTIONS)
    try:
        compiled._cache = _KernelCache(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        Notice.text = "Compiling for this processor. Set $NUMBA_CACHE_DIR to a writable folder to do it only once."
    return compiled


class _KernelPickler(caching.CompileResultCacheImpl):  # type: ignore[misc]
    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        """Leave out the empty environments of Numba's own functions. Loading one imports its module, and SciPy."""
        *rest, environments = super().reduce(compiled)
        return *rest, [one for one in environments if one.consts or not one.globals["__name__"].startswith("numba.")]


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _KernelPickler

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import its whole compiler and SciPy's BLAS, which takes longer than a search.

        Machine code needs only the runtime. After a miss, the compiler imports the rest by itself.
        """
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Numba notices edits to the kernel's own file, but not to the constants and kernels that it imports."""
        frozen = [_FAST_MATH, _OPTIONS, *_compiled_in(self._py_func.__code__, self._py_func.__globals__, set())]
        return super()._index_key(signature, codegen), hashlib.sha256(repr(frozen).encode()).hexdigest()


def _compiled_in(code: CodeType, names: Mapping[str, Any], seen: set[CodeType]) -> Iterator[object]:
    """All that decides the machine code of a kernel: its bytecode, the constants it names, and the kernels it calls."""
    if code in seen:
        return
    seen.add(code)
    yield code.co_code, code.co_names
    values = [*code.co_consts, *(names[name] for name in code.co_names if name in names)]
    for value in values:
        if isinstance(value, CodeType):
            yield from _compiled_in(value, names, seen)
        elif isinstance(value, Kernel):
            yield value.py_func.__defaults__
            yield from _compiled_in(value.py_func.__code__, value.py_func.__globals__, seen)
        elif isinstance(value, _Intrinsic):
            yield Path(inspect.getfile(value._defn)).read_bytes()
        elif not isinstance(value, ModuleType):
            yield pickle.dumps(value)
        elif value.__name__.startswith("earmark."):
            values += [vars(value)[name] for name in code.co_names if name in vars(value)]


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("earmark."):
            announce_compiling()

    def on_end(self, ended: Any) -> None:
        """Nothing is said when a kernel is ready."""


event.register("numba:compile", _Announcer())
