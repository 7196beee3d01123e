"""`earmark evaluate`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earmark.cli import options
from earmark.cli.output import print_json, print_table
from earmark.cli.plots import save_plot
from earmark.neighbours.methods import METHODS

if TYPE_CHECKING:
    from earmark.evaluation.experiment import Evaluation
    from earmark.evaluation.scores import Scores


@click.command()
@click.argument("labels", type=options.PATH)
@click.option(
    "--method", "methods", type=click.Choice(list(METHODS)), multiple=True, help="May be repeated. By default all."
)
@click.option("--include-self", is_flag=True, help="Count a query and its source as hits, as the WMFCC paper does.")
@options.plot
@options.as_json
def command(labels: Path, methods: Sequence[str], include_self: bool, plot: Path | None, as_json: bool) -> None:
    """Measure the precision and recall of `similar` on labelled audio.

    LABELS is a folder with a subfolder for each class, or a CSV table with the columns file, class and, if you like,
    source. No library is read or written.
    """
    from earmark.evaluation.experiment import evaluate

    evaluations = evaluate(labels, methods=methods or list(METHODS), include_self=include_self, progress=_show_progress)
    if as_json:
        print_json(map(_record, evaluations))
    else:
        _print_precision(evaluations)
        click.echo()
        _print_recall(evaluations)
    if plot:
        from earmark.evaluation.plots import evaluation_figure

        save_plot(evaluation_figure(evaluations), plot)


def _show_progress(done: int, files: int) -> None:
    if sys.stderr.isatty():  # the cursor goes back, so whatever comes next overwrites this
        text = f"{done:,} of {files:,} files"
        click.echo(f"{text if done < files else ' ' * len(text)}\r", file=sys.stderr, nl=False)


def _counts(scores: Scores) -> list[int]:
    """The numbers retrieved at which recall is reported: the same depths as precision, round numbers, and all."""
    round_numbers = [digit * 10**power for power in range(1, 7) for digit in (2, 5, 10)]
    return [count for count in (*scores.precision, *round_numbers) if count < len(scores.recall)] + [len(scores.recall)]


def _record(evaluation: Evaluation) -> dict[str, Any]:
    def fields(scores: Scores) -> dict[str, Any]:
        return vars(scores) | {"recall": {count: scores.recall[count - 1] for count in _counts(scores)}}

    classes = {name: fields(scores) for name, scores in evaluation.classes.items()}
    return {
        "method": evaluation.method,
        "include_self": evaluation.include_self,
        **fields(evaluation.overall),
        "classes": classes,
    }


def _print_precision(evaluations: Sequence[Evaluation]) -> None:
    first = evaluations[0]
    groups = [(name, [each.classes[name] for each in evaluations]) for name in first.classes]
    groups.append(("overall", [each.overall for each in evaluations]))
    measures = [*(f"P@{depth}" for depth in first.overall.precision), "MAP"]

    def cell(texts: Sequence[str]) -> str:
        return "  " + " ".join(f"{text:>5}" for text in texts)

    rows = [["", "", *[cell(measures)] * len(evaluations)]]
    for name, scores in groups:
        figures = [[f"{value:.3f}" for value in (*s.precision.values(), s.mean_average_precision)] for s in scores]
        rows.append([name, str(scores[0].queries), *map(cell, figures)])
    protocol = "a query counts as its own hit" if first.include_self else "a query and its source are left out"
    headings = ["class", "queries", *(f"  {each.method}" for each in evaluations)]
    print_table(headings, rows, title=f"Precision and mean average precision ({protocol})", right=["queries"])


def _print_recall(evaluations: Sequence[Evaluation]) -> None:
    headings = ["retrieved", *(each.method for each in evaluations)]
    rows = [
        [n, *(f"{each.overall.recall[n - 1]:.3f}" for each in evaluations)] for n in _counts(evaluations[0].overall)
    ]
    print_table(headings, rows, title="Recall", right=headings)
