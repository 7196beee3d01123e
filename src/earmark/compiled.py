"""The one way that a loop is compiled: cached on disk, free of the GIL, and announced when it takes the user's time."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. Infinity keeps its meaning, because DTW uses it.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile `function` with Numba at its first call. Indices are not checked, so the caller checks shapes."""
    compile_ = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True)
    return cast(Function, compile_(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("earmark."):
            self.announced = True
            logging.getLogger("earmark").info("Compiling for this processor. Each part is compiled only once.")

    def on_end(self, ended: Any) -> None:
        """Nothing is said when a kernel is ready."""


event.register("numba:compile", _Announcer())
