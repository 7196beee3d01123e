"""The one way that a loop is compiled: cached on disk, free of the GIL, and announced when it takes the user's time."""

import logging
from collections.abc import Callable
from functools import partial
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
        return cast(Function, compile_(cache=True)(function))
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        _ANNOUNCER.notice = (
            "Compiling for this processor. Set $NUMBA_CACHE_DIR to a writable folder to do it only once."
        )
        return cast(Function, compile_()(function))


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
