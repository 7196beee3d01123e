"""`earmark compare`."""

from pathlib import Path

import click

from earmark.cli import FAILED, NOTHING_FOUND, options
from earmark.cli.output import clock, print_json, print_table, short_path, warn
from earmark.cli.plots import save_plot
from earmark.notation import printable


@click.command()
@click.argument("clips", nargs=-1, type=options.PATH, metavar="[A B]")
@click.option("--pairs", type=options.PATH, metavar="TABLE.csv", help="Score each row of a table with columns a and b.")
@options.model
@options.plot
@options.as_json
def command(clips: tuple[Path, ...], pairs: Path | None, model: str | None, plot: Path | None, as_json: bool) -> None:
    """Say how alike two sounds are, from 1 (not similar) to 4 (almost the same), and in what.

    Each is taken as a whole. For one pair, any stretches that are the same recorded sound are listed too, and --plot
    draws how the two align.
    """
    if len(clips) != (0 if pairs else 2):
        raise click.UsageError("Give two files, or --pairs with a table.")
    if pairs and plot:
        raise click.UsageError("--plot draws one pair, so it cannot go with --pairs.")
    if pairs:
        _table(pairs, model, as_json)
    else:
        _pair(clips[0], clips[1], model, plot, as_json)


def _pair(a: Path, b: Path, model: str | None, plot: Path | None, as_json: bool) -> None:
    from earmark import SoundPair

    pair = SoundPair(a, b, model=model or None)
    result, shared = pair.comparison, pair.shared_ranges()
    verdict = f"{result.score:.2f}  {result.words}"
    if as_json:
        print_json([vars(result) | {"shared": shared}])
    else:
        if shared:  # first, because a part of a file is not like the whole of it
            rows = [
                (f"{clock(r.a_start)}-{clock(r.a_end)}", f"{clock(r.b_start)}-{clock(r.b_end)}", f"{r.offset:+.2f} s")
                for r in shared
            ]
            print_table(("in a", "in b", "offset"), rows, title="The same recorded sound")
            click.echo("\nEach file as a whole: ", nl=False)
        click.echo(f"{click.style(verdict, bold=True)}  (model: {printable(result.model)})")
        for label, names in [("agree", result.agree), ("differ", result.differ)]:
            listed = ", ".join(f"{name} {result.distances[name]:.2f}" for name in names)
            click.echo(f"{label:8}{listed or 'none'}")
    if plot:
        save_plot(pair.figure((printable(a.name), printable(b.name))), plot)


def _table(table: Path, model: str | None, as_json: bool) -> None:
    from earmark.pairs.compare import UnscoredPair, compare_table

    results, rows = compare_table(table, model=model), []
    for result in results:
        names = short_path(Path(result.a)), short_path(Path(result.b))
        if isinstance(result, UnscoredPair):
            warn(result.error)
            rows.append(("", "no score", *names, ""))
        else:
            rows.append((f"{result.score:.2f}", result.words, *names, ", ".join(result.differ[:3])))
    if as_json:
        print_json(vars(r) | {"score": None} if isinstance(r, UnscoredPair) else r for r in results)
    else:
        print_table(("score", "match", "a", "b", "differ most in"), rows, right=["score"])
    if not results:
        warn(f"{table}: it has no rows under its headings")
        raise click.exceptions.Exit(NOTHING_FOUND)
    if any(isinstance(result, UnscoredPair) for result in results):
        raise click.exceptions.Exit(FAILED)
