"""Options that several commands share."""

from pathlib import Path

import click

from ..verify.parallel import cores

SECONDS = click.FloatRange(0, 10**7, min_open=True)

save_option = click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    metavar="FOLDER",
    help="Where to put the tape of a failure.  [default: here]",
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=cores,
    metavar="N",
    help="Processes to use.  [default: one for each core]",
)
