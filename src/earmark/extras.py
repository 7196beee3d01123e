"""The optional dependencies. Whether one is installed is found without importing it."""

from importlib.util import find_spec

from earmark.errors import EarmarkError

_MODULES = {"models": ("torch", "transformers"), "say": ("piper", "huggingface_hub")}


def is_installed(extra: str) -> bool:
    """Whether the packages of that extra are there."""
    return all(map(find_spec, _MODULES[extra]))


def require(extra: str, purpose: str) -> None:
    """Raise an error that says how to install the extra, if it is missing."""
    if not is_installed(extra):
        raise EarmarkError(f"{purpose} needs the extra `{extra}`. Install it with `pip install 'earmark[{extra}]'`.")
