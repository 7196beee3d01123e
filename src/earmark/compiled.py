"""The one way that a loop is compiled: cached on disk, free of the GIL, and announced when it takes the user's time."""

import hashlib
import logging
import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. Infinity keeps its meaning, because DTW uses it.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile `function` with Numba at its first call. Indices are not checked, so the caller checks shapes."""
    compile_ = partial(numba.njit, nogil=True, fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True)
    try:
        compiled = compile_(cache=True)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        _ANNOUNCER.notice = (
            "Compiling for this processor. Set $NUMBA_CACHE_DIR to a writable folder to do it only once."
        )
        return cast(Function, compile_()(function))
    if not numba.config.DISABLE_JIT:
        # Numba stamps a cache with the kernel's own file, but the code also holds constants and kernels from others.
        index = compiled._cache._cache_file
        index._source_stamp = index._source_stamp, _package_digest()
    return cast(Function, compiled)


@cache
def _package_digest() -> str:
    """Of every source file of the package, which takes a few milliseconds."""
    digest = hashlib.sha256()
    for folder, _, names in sorted(os.walk(Path(__file__).parent)):
        for name in sorted(name for name in names if name.endswith(".py")):
            digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()


def announce_compiling() -> None:
    """Tell the user why they wait, once in a process."""
    if not _ANNOUNCER.announced:
        _ANNOUNCER.announced = True
        logging.getLogger("earmark").info(_ANNOUNCER.notice)


class _Announcer(event.Listener):  # type: ignore[misc]
    notice = "Compiling for this processor. Each part is compiled only once."
    announced = False

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("earmark."):
            announce_compiling()

    def on_end(self, ended: Any) -> None:
        """Nothing is said when a kernel is ready."""


_ANNOUNCER = _Announcer()
event.register("numba:compile", _ANNOUNCER)
