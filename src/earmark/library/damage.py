"""Naming damage as the cause of a failure.

A search verifies no checksums, because it reads only a sliver of a large library. Damaged numbers can therefore fail
anywhere in it, with any exception. The library is verified then, so a sound one pays nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

from earmark.errors import EarmarkError
from earmark.storage.catalogue import damaged
from earmark.storage.store import Store

Method = TypeVar("Method", bound=Callable[..., Any])


@contextmanager
def naming_damage(store: Store) -> Iterator[None]:
    """Turn an unexpected exception into a `LibraryError` if the library is damaged. If it is sound, let it pass."""
    try:
        yield
    except (EarmarkError, OSError):
        raise
    except Exception as error:
        from earmark.library.check import check

        if store.exists() and (damage := check(store).damage):
            raise damaged(damage[0].path, damage[0].reason) from error
        raise


def names_damage(method: Method) -> Method:
    """Run a method of `Library` inside `naming_damage`."""

    @wraps(method)
    def guarded(self: Any, *arguments: Any, **options: Any) -> Any:
        with naming_damage(self.store):
            return method(self, *arguments, **options)

    return cast(Method, guarded)
