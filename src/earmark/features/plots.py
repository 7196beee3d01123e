"""Pictures of frame features, and of each step on the way to WMFCC."""

from collections.abc import Mapping
from itertools import chain

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from earmark.arrays import Array
from earmark.audio import RATE, Clip
from earmark.audio.decoder import Decoder
from earmark.features import weighted
from earmark.features.blocks import HERTZ, HOP, HOP_SECONDS, PADDING, PRE_EMPHASIS, WINDOW, blocks
from earmark.features.measured import Measured, decibels

_MOST_COLUMNS = 3000
_UNITS = {"pitch": "Hz", "energy": "dB", "lsp": "Hz", "centroid": "Hz", "entropy": "bits", "roll_off": "Hz"}


def features_figure(features: Mapping[str, Array]) -> Figure:
    """A panel for each feature that `extract` gave."""
    names, every = [name for name in features if name != "time"], 1 + len(features["time"]) // _MOST_COLUMNS
    times, columns = features["time"][::every], 1 if len(names) < 7 else 3
    figure = Figure((max(5.5 * columns, 10), 1 + 1.5 * -(-len(names) // columns)), layout="constrained")
    panels = figure.subplots(-(-len(names) // columns), columns, sharex=True, squeeze=False).ravel()
    for name, axes in zip(names, panels, strict=False):
        values, unit = features[name][::every], _UNITS.get(name.rstrip("_0123456789"))
        if name == "pitch":
            axes.plot(times, np.where(values > 0, values, np.nan), ".", markersize=2)
        elif values.ndim == 1 or name == "lsp":
            axes.plot(times, values, linewidth=0.7, color="C0")
        else:
            _image(axes, values, times[0] - HOP_SECONDS / 2, times[-1] + HOP_SECONDS / 2, signed=name != "chroma")
        axes.set_title(f"{name} ({unit})" if unit else name, loc="left", fontsize="medium")
    for axes in panels[len(names) :]:
        axes.set_axis_off()
    figure.supxlabel("seconds")
    return figure


def wmfcc_figure(clip: Clip, *, start: float | None = None, end: float | None = None) -> Figure:
    """The paper's Figures 2, 3 and 5 to 9 for the clip's first 30 s. Panels of a single frame show the loudest."""
    block = next(blocks(Decoder(clip, start=start, end=end)))
    measured, samples = Measured(block), block.samples[PADDING : PADDING + block.sound_samples]
    loudest, begin = int(measured["energy"][block.core].argmax()), start or 0.0
    times, at = begin + np.arange(len(samples)) / RATE, f"at {begin + (loudest * HOP + WINDOW / 3) / RATE:.2f} s"
    weights = weighted.band_weights(measured["lsp"])
    figure = Figure((13, 10), layout="constrained")
    signal, emphasised, spectrum, bank, energies, crowding, all_weights, result = figure.subplots(4, 2).ravel()

    signal.plot(times, samples, linewidth=0.4)
    emphasised.plot(times[1:], samples[1:] - PRE_EMPHASIS * samples[:-1], linewidth=0.4)
    spectrum.plot(HERTZ, decibels(block.emphasised[loudest]), linewidth=0.8)
    bank.plot(HERTZ, weighted.MEL_BANK, linewidth=0.8)
    energies.semilogy(weighted.BAND_CENTRES, measured["band_energies"][loudest], "o-")
    crowding.plot(weighted.BAND_CENTRES, weights[loudest], "o-")
    crowding.vlines(measured["lsp"][loudest], 0, weights[loudest].max(), "grey", "dotted")
    _image(all_weights, weights[block.core], begin, times[-1], signed=False)
    _image(result, measured["wmfcc"][block.core], begin, times[-1], signed=True)

    over_time = {signal: "Signal", emphasised: "After pre-emphasis", all_weights: "Weights by band", result: "WMFCC"}
    over_hertz = {
        spectrum: f"Spectrum {at} (dB)",
        bank: "Mel bank",
        energies: f"Band energies {at}",
        crowding: f"Weights {at}, and the line spectral frequencies",
    }
    for axes, title in chain(over_time.items(), over_hertz.items()):
        axes.set_title(title, loc="left", fontsize="medium")
        axes.set_xlabel("seconds" if axes in over_time else "hertz")
    return figure


def _image(axes: Axes, values: Array, begin: float, end: float, *, signed: bool) -> None:
    limit = float(np.percentile(np.abs(values), 98))
    low, colours = (-limit, "RdBu_r") if signed else (0, "magma")
    extent = (begin, end, 0.5, values.shape[1] + 0.5)
    axes.imshow(values.T, colours, aspect="auto", origin="lower", extent=extent, vmin=low, vmax=limit)
