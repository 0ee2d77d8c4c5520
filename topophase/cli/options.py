"""Options that several commands share."""

import math
from pathlib import Path
from typing import Any

import click

from ..verify.parallel import cores


class _Seconds(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = super().convert(value, param, ctx)
        if math.isnan(seconds):
            self.fail("nan is no number of seconds", param, ctx)
        return seconds


SECONDS = _Seconds(0, 10**7, min_open=True)
FILE = click.Path(dir_okay=False, path_type=Path)

system_argument = click.argument("system", required=False)
save_option = click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    metavar="FOLDER",
    help="Where to put the tape of a failure.  [default: here]",
)
itf_option = click.option("--itf", type=FILE, help="Also write the first failure as an ITF trace.")
workers_option = click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=cores,
    metavar="N",
    help="Processes to use.  [default: one for each core]",
)
