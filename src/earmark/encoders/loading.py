"""An encoder that is ready to run. A process holds one, and its threads take turns with it."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np

from earmark.arrays import Floats, unit
from earmark.encoders import Encoder, EncoderSpec, Origin, TextEncoder
from earmark.errors import EarmarkError, ModelError

_TURN = threading.RLock()


class LoadedEncoder:
    """Checks what a model gives, since it may be anyone's code. Vectors have length 1."""

    def __init__(self, origin: Origin, encoder: Encoder) -> None:
        self._origin, self._encoder = origin, encoder

    def encode(self, windows: Floats) -> Floats:
        return self._checked(self._encoder.encode, windows)

    def encode_text(self, texts: Sequence[str]) -> Floats:
        return self._checked(cast(TextEncoder, self._encoder).encode_text, texts)

    def spec(self) -> EncoderSpec:
        """The encoder's description. Its number of dimensions is found by encoding two windows of noise."""
        rate, seconds = (getattr(self._encoder, name, None) for name in ("rate", "window_seconds"))
        has_text = isinstance(self._encoder, TextEncoder)
        spec = EncoderSpec(self._origin, cast(int, rate), cast(float, seconds), 2, has_text)
        noise = np.random.default_rng(0).uniform(-0.5, 0.5, (2, round(spec.rate * spec.window_seconds)))
        dimensions = self.encode(noise.astype(np.float32)).shape[1]
        return EncoderSpec(self._origin, spec.rate, spec.window_seconds, dimensions, has_text)

    def _checked(self, encode: Callable[[Any], Any], inputs: Floats | Sequence[str]) -> Floats:
        try:
            with _TURN:
                vectors = np.asarray(encode(inputs), np.float32)
        except Exception as error:
            raise ModelError(f"The encoder {self._origin.name} failed ({error!r}).") from error
        if vectors.ndim != 2 or len(vectors) != len(inputs) or not np.isfinite(vectors).all():
            raise ModelError(f"The encoder {self._origin.name} did not give one finite vector for each of its inputs.")
        return unit(vectors)


def load(origin: Origin) -> LoadedEncoder:
    """Raises unless this machine has exactly those weights. It downloads nothing."""
    with _TURN:
        return _loaded(origin)


@lru_cache(maxsize=1)
def _loaded(origin: Origin) -> LoadedEncoder:
    from earmark.encoders import origins  # a search of a library with no encoder need not wait for importlib.metadata

    if origins.current(origin) != origin:
        raise ModelError(
            f"The encoder {origin.name} here is not the version that made the library's vectors."
            " `earmark index` computes them again."
        )
    try:
        if origin.source == "plug-in":
            return LoadedEncoder(origin, origins.plug_in(origin.name)())
        from earmark.encoders.pretrained import pretrained

        return LoadedEncoder(origin, pretrained(origins.model_folder(origin)))
    except EarmarkError:
        raise
    except Exception as error:
        raise ModelError(f"The encoder {origin.name} cannot be loaded ({error!r}).") from error
