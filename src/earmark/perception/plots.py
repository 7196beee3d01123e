"""Pictures of an alignment, and of what training found."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from earmark.arrays import Floats
from earmark.features.blocks import STEP_SECONDS
from earmark.features.measured import PAPER_FEATURES
from earmark.features.stretches import Stretches
from earmark.perception import dtw
from earmark.perception.distances import RADIUS_STEPS, WEIGHTS, step_rows
from earmark.perception.model import Model
from earmark.perception.report import Training

_MOST_ROWS = 1200


def alignment_figure(
    sounds: tuple[Stretches, Stretches],
    starts: tuple[float, float],
    names: tuple[str, str],
    model: Model,
    distances: dict[str, float],
    title: str,
) -> Figure:
    """The distance between every two moments with the best path through it, both envelopes, and each feature's part."""
    figure = Figure((11, 6.5), layout="constrained")
    ratios = {"width_ratios": [1, 6, 3.5], "height_ratios": [6, 1]}
    panels = figure.subplot_mosaic("bmd;.ad", gridspec_kw=ratios)
    everies = [1 + int(sound.lengths[0]) // (2 * _MOST_ROWS) for sound in sounds]
    a, b = (step_rows(sound, model.rough)[::every] for sound, every in zip(sounds, everies, strict=True))
    edges = [s + np.arange(len(r) + 1) * e * STEP_SECONDS for s, r, e in zip(starts, (a, b), everies, strict=True)]
    times = [(edge[:-1] + edge[1:]) / 2 for edge in edges]
    extent = (edges[0][0], edges[0][-1], edges[1][0], edges[1][-1])
    panels["m"].imshow(_all_distances(b, a), origin="lower", aspect="auto", extent=extent, cmap="bone", vmin=0)
    path = dtw.path(a, b, radius=max(RADIUS_STEPS // min(everies), 1), weights=WEIGHTS)
    panels["m"].plot(times[0][path[:, 0]], times[1][path[:, 1]], color="orangered")
    panels["m"].set(title=f"Alignment on {model.rough}: dark is alike", xticks=[], yticks=[])
    loudness = [step_rows(sound, "loudness")[::every, 0] for sound, every in zip(sounds, everies, strict=True)]
    panels["a"].stairs(loudness[0], edges[0], fill=True)
    panels["a"].set(xlim=extent[:2], yticks=[])
    panels["a"].set_xlabel(f"{names[0]} (loudness; seconds)", parse_math=False)
    panels["b"].stairs(loudness[1], edges[1], fill=True, orientation="horizontal")
    panels["b"].set(ylim=extent[2:], xlim=(1, 0), xticks=[])
    panels["b"].set_ylabel(f"{names[1]} (loudness; seconds)", parse_math=False)
    _bars(panels["d"], distances, "Distance in each feature")
    figure.suptitle(title, parse_math=False)
    return figure


def _all_distances(rows: Floats, columns: Floats) -> Floats:
    return np.array([np.linalg.norm(columns - row, axis=1) for row in rows])


def training_figure(training: Training) -> Figure:
    """Table II, Table IV and the model's weights."""
    figure = Figure((14, 8), layout="constrained")
    correlations, outcomes, weights = figure.subplots(1, 3)
    colours = ["C0" if name in PAPER_FEATURES else "C1" for name in training.correlations]
    _bars(correlations, training.correlations, "Correlation with the ratings (blue: the paper's 27)", colours)
    places = np.arange(len(training.outcomes))
    for shift, field in [(-0.27, "accuracy"), (0, "recall"), (0.27, "false_alarms")]:
        shares = [100 * getattr(outcome, field) for outcome in training.outcomes]
        outcomes.barh(places + shift, shares, 0.27, label=field.replace("_", " "))
    outcomes.set_yticks(places, [outcome.name for outcome in training.outcomes])
    outcomes.set(title=f"On {training.held_out_pairs} held-out pairs (%)", xlim=(0, 100))
    outcomes.invert_yaxis()
    if training.outcomes:
        outcomes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.03), ncols=3, frameon=False)
    else:
        outcomes.text(50, 0, "Too few to test on", ha="center")
    _bars(weights, training.model.weights, f"The model's weights ({training.chosen})")
    return figure


def _bars(axes: Axes, values: dict[str, float], title: str, colours: list[str] | None = None) -> None:
    axes.barh(list(values), list(values.values()), color=colours)
    axes.set(title=title, ylim=(max(len(values), 8) - 0.4, -0.6))
