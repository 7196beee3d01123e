"""`earmark train`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.output import print_json, print_table
from earmark.cli.plots import save_plot
from earmark.notation import printable

if TYPE_CHECKING:
    from earmark.perception.report import SideBySide, Training


@click.command()
@click.argument("ratings", nargs=-1, required=True, type=options.PATH)
@click.option("-o", "--output", required=True, type=options.PATH, metavar="MODEL", help="The model file to write.")
@click.option("--features", metavar="NAME,...", help="Fix the model's features: S1 (the paper's), or names or numbers.")
@click.option(
    "--miss-rate",
    type=float,
    default=0.02,
    show_default=True,
    help="The share of similar pairs that stages 1 and 2 of a search may lose.",
)
@options.plot
@options.as_json
def command(
    ratings: tuple[Path, ...], output: Path, features: str | None, miss_rate: float, plot: Path | None, as_json: bool
) -> None:
    """Fit a model to listeners' ratings, and compare it with the shipped one.

    RATINGS are CSV tables with columns a, b and score (1 not similar, to 4 almost the same), and optionally set,
    listener, a_start, a_end, b_start and b_end. Give the result to `search` or `compare` as --model.
    """
    from earmark.pairs.train import train

    if plot and os.path.realpath(plot) == os.path.realpath(output):
        raise click.UsageError("--output and --plot name the same file.")
    training = train(*ratings, output=output, features=features, miss_rate=miss_rate)
    if as_json:
        print_json([training])
    else:
        print_training(training)
        click.echo(_advice(training, printable(output)))
    if plot:
        from earmark.perception.plots import training_figure

        save_plot(training_figure(training), plot)


def print_training(training: Training) -> None:
    """The paper's three tables, the model, and how it compares with the shipped one."""
    click.echo(f"{training.pairs} pairs, of which {training.similar_pairs} are similar.")
    if training.unrated_pairs:
        click.echo(f"Few are unrelated, so {training.unrated_pairs} random pairs of their sounds count as unlike.")
    click.echo()
    rows = [(number, name, f"{value:.2f}") for number, (name, value) in enumerate(training.correlations.items(), 1)]
    title = "Correlation of each distance with the ratings (Table II)"
    print_table(("number", "feature", "correlation"), rows, title=title, right=("number", "correlation"))
    click.echo()
    if training.selections:
        rows_3 = [(row.start, f"{row.accuracy:.1%}", ", ".join(row.features)) for row in training.selections]
        print_table(
            ("start", "accuracy", "selected"), rows_3, title="Feature selection (Table III)", right=["accuracy"]
        )
        click.echo()
    if training.outcomes:
        shares = ("accuracy", "recall", "false alarms")
        rows_4 = [(r.name, f"{r.accuracy:.1%}", f"{r.recall:.1%}", f"{r.false_alarms:.1%}") for r in training.outcomes]
        title = f"Similar or not, on {training.held_out_pairs} pairs of held-out sounds (Table IV)"
        print_table(("feature set", *shares), rows_4, title=title, right=shares)
    else:
        click.echo("Too few pairs can be held out to select or test features. For that, rate pairs of more sounds.")
    click.echo()
    model = training.model
    weights = [(name, f"{weight:.3f}") for name, weight in sorted(model.weights.items(), key=lambda item: -item[1])]
    print_table(("feature", "weight"), weights, title=f"The model (feature set: {training.chosen})", right=["weight"])
    limits = f"{model.thresholds.means:.3g} at stage 1, {model.thresholds.rough:.3g} at stage 2"
    click.echo(f"\nThresholds for a miss rate of {training.miss_rate:.1%}: {limits}.\n")
    if training.side_by_side:
        _print_side_by_side(training.side_by_side, f"shipped ({training.shipped})")
        click.echo()


def _print_side_by_side(both: SideBySide, shipped_name: str) -> None:
    figures = [
        ("rank correlation with the ratings", "agreement", ".3f"),
        ("error of the score (RMS)", "error", ".2f"),
        ("similar pairs that pass", "recall", ".1%"),
        ("unlike pairs that pass", "false_alarms", ".1%"),
        ("random pairs that pass", "unrated_passed", ".1%"),
    ]
    rows = [
        (label, *(format(getattr(merit, field), style) for merit in (both.shipped, both.trained)))
        for label, field, style in figures
        if getattr(both.shipped, field) is not None
    ]
    title = f"The two models on {both.shipped.pairs} held-out ratings"
    print_table(("", shipped_name, "trained"), rows, title=title, right=(shipped_name, "trained"))


def _advice(training: Training, output: str) -> str:
    """What was written, and whether to use it."""
    shipped = f"the shipped model ({training.shipped})"
    if training.side_by_side is None:
        return f"Too few ratings can be held out to compare {output} with {shipped}. Rate the results of more clips."
    if not training.advised and training.learned == "weights and scale":
        return (
            f"{output} is no better than {shipped} on held-out ratings. They cannot show what else it would find: "
            "to test that, rate its results too, and train on both tables."
        )
    if not training.advised:
        return f"{output} is no better than {shipped} on held-out ratings. Do without it, or rate more pairs."
    if training.learned == "scale":
        return f"New weights did no better, so only the scale was fitted. Use it with --model {output}"
    return f"It beats {shipped} on held-out ratings. Use it with --model {output}"
