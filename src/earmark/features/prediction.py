"""All-pole models of spectra: linear prediction, its line spectral pairs, and its cepstrum."""

import math
from functools import cache

import numpy as np

from earmark.arrays import Array, Floats
from earmark.audio import RATE
from earmark.compiled import kernel
from earmark.features.blocks import HERTZ

LSP_ORDER = 12
_NOISE_FLOOR = 1e-4  # keeps the model of a pure tone, or of an empty band, away from the unit circle


def lag_cosines(bins: int, order: int) -> Floats:
    """The matrix that takes power spectra, from 0 to half the rate, to autocorrelations: (bins, order + 1)."""
    matrix = np.cos(np.outer(np.linspace(0, np.pi, bins), np.arange(order + 1))) / (bins - 1)
    matrix[[0, -1]] /= 2
    return np.asarray(matrix, np.float32)


_LSP_LAGS = lag_cosines(len(HERTZ), LSP_ORDER)
_LSP_LAGS[:, 0] *= 1 + _NOISE_FLOOR


def lsp(emphasised: Floats) -> Floats:
    """Line spectral frequencies in hertz, ascending, from pre-emphasised power spectra: (frames, 12)."""
    return line_frequencies(predictor(emphasised @ _LSP_LAGS))


def predictor(autocorrelation: Floats) -> Array:
    """The polynomials A(z) = 1 + a1/z + ... of linear prediction, one a row. Silence gives A(z) = 1."""
    polynomials = np.zeros(autocorrelation.shape)
    _levinson(np.ascontiguousarray(autocorrelation, np.float32), polynomials)
    return polynomials


def line_frequencies(polynomials: Array) -> Floats:
    """The zeros of P(z) and Q(z), in hertz and ascending, for stable predictors of an even order: (frames, order)."""
    order = polynomials.shape[1] - 1
    if order % 2:
        raise ValueError(f"line spectral pairs need an even order, not {order}")
    coefficients = np.concatenate(_line_matrices(order).transpose(0, 2, 1) @ polynomials.T, axis=1)
    roots = np.empty((order // 2, coefficients.shape[1]))
    _real_roots(coefficients, np.empty((4, coefficients.shape[1])), roots)
    interleaved = np.ascontiguousarray(roots.reshape(order, -1).T)
    return np.asarray(np.arccos(np.clip(interleaved, -1, 1)) * (RATE / 2 / np.pi), np.float32)


def model_cepstrum(polynomials: Array) -> Floats:
    """Coefficients 1 to `order` of the cepstrum of 1 / A(z): (frames, order)."""
    cepstra = np.empty((len(polynomials), polynomials.shape[1] - 1), np.float32)
    _cepstrum_recursion(polynomials, cepstra)
    return cepstra


@cache
def _line_matrices(order: int) -> Array:
    """Matrices from A(z) to P and Q as polynomials in cos(w), highest power first, less their zeros at z = -1 and 1."""
    half = order // 2
    extended = np.eye(order + 1, order + 2)
    chebyshev = np.zeros((half + 1, half + 1))
    for k in range(half + 1):
        chebyshev[half - k, half - k :] = np.polynomial.chebyshev.cheb2poly([0] * k + [2 if k else 1])[::-1]
    matrices = []
    for sign in (1, -1):
        divide = np.triu(float(-sign) ** (np.arange(order + 2) - np.arange(order + 2)[:, None]))
        matrices.append(((extended + sign * extended[:, ::-1]) @ divide)[:, : half + 1] @ chebyshev)
    return np.array(matrices)


@kernel
def _levinson(autocorrelation: Floats, polynomials: Array) -> None:
    for row in range(len(polynomials)):
        r, a = autocorrelation[row], polynomials[row]
        a[0] = 1.0
        error = np.float64(r[0])
        for order in range(1, len(a)):
            residue = 0.0
            for i in range(order):
                residue -= a[i] * r[order - i]
            if not abs(residue) < error:
                break
            reflection = residue / error
            for i in range(order // 2 + 1):
                low, high = a[i], a[order - i]
                a[i], a[order - i] = low + reflection * high, high + reflection * low
            error *= 1 - reflection * reflection


@kernel
def _real_roots(coefficients: Array, scratch: Array, roots: Array) -> None:
    """Laguerre's method, which always converges when all roots are real. They lie below 1 and come out descending.

    Each column is a polynomial, so that the loops over them vectorise.
    """
    x, value, slope, bend = scratch[0], scratch[1], scratch[2], scratch[3]
    for k in range(len(x)):
        x[k] = 1
    for degree in range(len(roots), 0, -1):
        for _ in range(30):
            for k in range(len(x)):
                value[k], slope[k], bend[k] = coefficients[0, k], 0, 0
            for c in coefficients[1 : degree + 1]:
                for k in range(len(x)):
                    bend[k] = bend[k] * x[k] + 2 * slope[k]
                    slope[k] = slope[k] * x[k] + value[k]
                    value[k] = value[k] * x[k] + c[k]
            unsettled = 0
            for k in range(len(x)):
                spread = abs((degree - 1) * ((degree - 1) * slope[k] * slope[k] - degree * value[k] * bend[k]))
                step = degree * value[k] / (abs(slope[k]) + math.sqrt(spread) + 1e-300)
                x[k] -= step
                unsettled += abs(step) > 1e-4  # convergence is cubic, so the next step would be below rounding
            if not unsettled:
                break
        for k in range(len(x)):
            roots[len(roots) - degree, k] = x[k]
        for i in range(1, degree):
            for k in range(len(x)):
                coefficients[i, k] += x[k] * coefficients[i - 1, k]


@kernel
def _cepstrum_recursion(polynomials: Array, cepstra: Floats) -> None:
    for row in range(len(cepstra)):
        a, c = polynomials[row], cepstra[row]
        for n in range(1, len(a)):
            total = n * a[n]
            for k in range(1, n):
                total += k * c[k - 1] * a[n - k]
            c[n - 1] = -total / n
