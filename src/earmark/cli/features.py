"""`earmark features`."""

import sys
from pathlib import Path

import click

from earmark.cli import options
from earmark.cli.feature_files import FEATURE_FILE
from earmark.cli.pipes import stop_when_unread
from earmark.cli.plots import save_plot


@click.command()
@click.argument("file", type=options.PATH)
@click.option("--only", metavar="NAME,...", help="Just these features, such as pitch,mfcc,mfcc_delta.")
@click.option("--start", type=options.TIME, help="From this time on, such as 1:23.5.")
@click.option("--end", type=options.TIME, help="Up to this time.")
@click.option(
    "-o", "--output", type=options.output_file(FEATURE_FILE, ".csv", ".npz"), help="Write a .csv or .npz file."
)
@options.plot
@click.option("--wmfcc-steps", is_flag=True, help="With --plot, draw each step of weighted MFCC.")
def command(
    file: Path,
    only: str | None,
    start: float | None,
    end: float | None,
    output: Path | None,
    plot: Path | None,
    wmfcc_steps: bool,
) -> None:
    """Write a file's frame features as a table, or draw them.

    With neither --output nor --plot, CSV goes to standard output.
    """
    import numpy as np

    from earmark.features import FEATURES
    from earmark.features.clip_features import extract, extract_blocks, write_csv

    if wmfcc_steps and not plot:
        raise click.UsageError("--wmfcc-steps needs --plot.")
    names = [name.strip().lower() for name in only.split(",")] if only else FEATURES
    if output and output.suffix.lower() == ".npz":
        features = extract(file, names, start=start, end=end)
        with FEATURE_FILE.writing(output) as draft, draft.open("wb") as archive:
            np.savez(archive, allow_pickle=False, **features)
    elif output:
        with FEATURE_FILE.writing(output) as draft, draft.open("w", encoding="ascii") as table:
            write_csv(extract_blocks(file, names, start=start, end=end), table)
    elif not plot:
        stop_when_unread()
        write_csv(extract_blocks(file, names, start=start, end=end), sys.stdout)
    if plot:
        from earmark.features.plots import features_figure, wmfcc_figure

        if wmfcc_steps:
            save_plot(wmfcc_figure(file, start=start, end=end), plot)
        else:
            save_plot(features_figure(extract(file, names, start=start, end=end)), plot)
