"""The one way that a loop is compiled: cached on disk, free of the GIL, and announced when it takes the user's time."""

import logging
from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` with Numba at its first call. Indices are not checked, so the caller checks shapes."""
    return cast(Function, update_wrapper(Kernel(function), function))


class Kernel:
    """Stands in for Numba's dispatcher, so that work which calls no kernel does not wait for Numba to load."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.py_func = function

    @cached_property
    def _dispatcher(self) -> Any:
        from earmark.compiled.dispatchers import for_python

        return for_python(self.py_func)

    @cached_property
    def _inner_dispatcher(self) -> Any:
        from earmark.compiled.dispatchers import for_kernels

        return for_kernels(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks for when another kernel calls this one."""
        return self._inner_dispatcher._numba_type_

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._dispatcher(*arguments, **options)


class Notice:
    """Tells the user why they wait, once in a process."""

    text = "Compiling for this processor. Each part is compiled only once."
    given = False


def announce_compiling() -> None:
    if not Notice.given:
        Notice.given = True
        logging.getLogger("earmark").info(Notice.text)
