"""The WMFCC paper's Figures 10 and 11, and a confusion matrix for each method."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from earmark.evaluation.experiment import Evaluation
from earmark.evaluation.scores import DEPTHS

_MOST_NUMBERED = 15  # classes whose cells have room for a figure
_LONGEST_NAME = 24


def evaluation_figure(evaluations: Sequence[Evaluation]) -> Figure:
    """A row for each method, with its precision by class and its confusion matrix, and the recall of all below."""
    side = float(np.clip(0.22 * len(evaluations[0].overall.retrieved), 4.2, 14))
    figure = Figure((3 * side, side * len(evaluations) + 3.5), layout="constrained")
    grid = figure.add_gridspec(len(evaluations) + 1, 3, height_ratios=[side] * len(evaluations) + [3.5])
    for row, evaluation in enumerate(evaluations):
        _precision(figure.add_subplot(grid[row, :2]), evaluation)
        _confusion(figure.add_subplot(grid[row, 2]), evaluation)
    _recall(figure.add_subplot(grid[-1, :]), evaluations)
    figure.suptitle("A query counts as its own hit" if evaluations[0].include_self else "A query is not its own hit")
    return figure


def _precision(axes: Axes, evaluation: Evaluation) -> None:
    scores = [*evaluation.classes.values(), evaluation.overall]
    places = np.arange(len(scores)) + 0.5 * (np.arange(len(scores)) == len(scores) - 1)
    for number, depth in enumerate(DEPTHS):
        heights = [each.precision[depth] for each in scores]
        axes.bar(places + 0.27 * (number - 1), heights, 0.27, label=f"top {depth}", color=str(0.15 + 0.3 * number))
    axes.set_xticks(places, _labels([*evaluation.classes, "overall"]), rotation=45, ha="right", rotation_mode="anchor")
    axes.set(ylim=(0, 1), ylabel="precision")
    axes.set_title(f"Mean precision: {evaluation.method}", loc="left")
    axes.legend(ncols=len(DEPTHS), loc="lower right", bbox_to_anchor=(1, 0.98), frameon=False)


def _confusion(axes: Axes, evaluation: Evaluation) -> None:
    shares = np.array([list(scores.retrieved.values()) for scores in evaluation.classes.values()])
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    columns = _labels(list(evaluation.overall.retrieved))
    axes.set_xticks(range(len(columns)), columns, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(shares)), _labels(list(evaluation.classes)))
    axes.set(xlabel="class retrieved", ylabel="class of the query")
    axes.set_title(f"Top {DEPTHS[0]}, in percent: {evaluation.method}", loc="left")
    if len(columns) <= _MOST_NUMBERED:
        for row, column in np.argwhere(shares >= 0.005):
            share = shares[row, column]
            colour = "white" if share > 0.5 else "black"
            axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", fontsize="x-small", color=colour)


def _recall(axes: Axes, evaluations: Sequence[Evaluation]) -> None:
    for evaluation in evaluations:
        axes.plot([0, *evaluation.overall.recall], label=evaluation.method)
    axes.set(xlim=(0, len(evaluations[0].overall.recall)), ylim=(0, 1.01), xlabel="number retrieved", ylabel="recall")
    axes.set_title("Average recall", loc="left")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")


def _labels(names: Sequence[str]) -> list[str]:
    """Class names as plain text: a dollar sign would start a formula, and a font has no control characters."""
    plain = ("".join(letter if letter.isprintable() else "?" for letter in name) for name in names)
    short = (name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in plain)
    return [name.replace("$", r"\$") for name in short]
