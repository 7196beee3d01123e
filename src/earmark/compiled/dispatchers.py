"""How Numba compiles a kernel, and keeps its machine code on disk. Nothing else relies on its internals.

With `cache=True`, Numba prepares to compile before it loads a cached kernel, and that takes longer than a search. The
cache here loads only the machine code. It also notices changes to what a kernel imports, which Numba's does not.
"""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
from llvmlite import binding
from numba.core import caching, event
from numba.core.runtime import _nrt_python
from numba.extending import _Intrinsic

from earmark.compiled import Kernel, Notice, announce_compiling

# Sums may be reordered so that they vectorise. Infinity keeps its meaning, because DTW uses it.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def for_python(function: Callable[..., Any]) -> Any:
    """The dispatcher that Python calls."""
    dispatcher = numba.njit(function, **_OPTIONS)
    try:
        dispatcher._cache = _KernelCache(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        Notice.text = "Compiling for this processor. Set $NUMBA_CACHE_DIR to a writable folder to do it only once."
    return dispatcher


def for_kernels(function: Callable[..., Any]) -> Any:
    """The dispatcher that other kernels call. Its code is cached as a part of theirs."""
    return numba.njit(function, no_cpython_wrapper=True, **_OPTIONS)


class _KernelPickler(caching.CompileResultCacheImpl):  # type: ignore[misc]
    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        """Leave out what is slow to load, and is of no use to a call from Python."""
        (name, kind, (machine_code, _)), *rest, environments = super().reduce(compiled)
        # The LLVM bitcode is for linking into other kernels. The loader needs only the entry point's name from it.
        stub = binding.parse_assembly(f'define void @"{compiled.fndesc.llvm_cpython_wrapper_name}"() {{ ret void }}')
        # The empty environment of one of Numba's own functions would import its module, and with that SciPy's BLAS.
        needed = [one for one in environments if one.consts or not one.globals["__name__"].startswith("numba.")]
        return (name, kind, (machine_code, stub.as_bitcode())), *rest, needed


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _KernelPickler

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without Numba's `context.refresh()`, which imports the compiler. After a miss, that refreshes by itself."""
        _link_runtime()
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        sources = _compiled_in(self._py_func.__code__, self._py_func.__globals__, set())
        digest = hashlib.sha256(b"".join([_file_digest(__file__), *sources])).hexdigest()
        return super()._index_key(signature, codegen), digest


@cache
def _link_runtime() -> None:
    """Make the C functions of Numba's memory manager known to LLVM. Each kernel holds the rest of that runtime."""
    for name, address in _nrt_python.c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def _compiled_in(code: CodeType, names: Mapping[str, Any], seen: set[CodeType]) -> Iterator[bytes]:
    """All that decides the machine code of a kernel: its bytecode, the constants it names, and the kernels it calls."""
    if code in seen:
        return
    seen.add(code)
    yield code.co_code + repr(code.co_names).encode()
    values = [*code.co_consts, *(names[name] for name in code.co_names if name in names)]
    for value in values:
        if isinstance(value, CodeType):
            yield from _compiled_in(value, names, seen)
        elif isinstance(value, Kernel):
            yield pickle.dumps(value.py_func.__defaults__)
            yield from _compiled_in(value.py_func.__code__, value.py_func.__globals__, seen)
        elif isinstance(value, _Intrinsic):
            yield _file_digest(inspect.getfile(value._defn))
        elif not isinstance(value, ModuleType):
            yield pickle.dumps(value)
        elif value.__name__.startswith("earmark."):
            values += [vars(value)[name] for name in code.co_names if name in vars(value)]


@cache
def _file_digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("earmark."):
            announce_compiling()

    def on_end(self, ended: Any) -> None:
        """Nothing is said when a kernel is ready."""


event.register("numba:compile", _Announcer())
