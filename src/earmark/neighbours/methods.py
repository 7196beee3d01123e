"""The ways to compare recordings. Importing this is free, so that the command line can list them."""

from earmark.errors import EarmarkError

METHODS = {"default": "summary", "wmfcc": "wmfcc_summary", "mfcc": "mfcc_summary"}
"""Each method, and the stored table that it reads."""


def check_method(method: str) -> None:
    """Refuse a name that is not in `METHODS`."""
    if method not in METHODS:
        raise EarmarkError(f"there is no method {method!r}. Choose from {', '.join(METHODS)}.")
