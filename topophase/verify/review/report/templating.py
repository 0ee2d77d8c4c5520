"""Loads what is in `templates/`."""

from functools import cache
from importlib import resources
from typing import TYPE_CHECKING

from ..cases import listed
from ..reading import spans

if TYPE_CHECKING:
    import jinja2


@cache
def environment() -> "jinja2.Environment":
    import jinja2  # Here, so that commands which draw nothing do not wait for it.

    made = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    made.filters.update(listed=listed, spans=spans, thousands="{:,}".format)
    return made


def stylesheet() -> str:
    return text_of("report.css") + text_of("drive.css")


def text_of(name: str) -> str:
    """Read as plain text, since CSS and JavaScript can look like Jinja's syntax."""
    return (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")
