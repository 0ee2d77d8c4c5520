"""The review page: one HTML file with no scripts, and nothing to fetch.

Python works out plain data (`summary`, `sections`, `diagram`), and all markup is in `templates/`.
To add a section, write `templates/sections/ID.html.jinja` and a function for its content, and
list the two in `page`.
"""

from typing import Any, NamedTuple

from ..reading import title
from . import sections, summary, templating
from .evidence import Evidence

__all__ = ["Evidence", "page"]


class _Section(NamedTuple):
    id: str  # Its anchor, and the name of its template.
    heading: str
    content: Any  # What the template shows. With no content, the section is left out.


def page(evidence: Evidence) -> str:
    every_section = [
        _Section("counterexamples", "Counterexamples", sections.counterexamples(evidence)),
        _Section("changes", "Changes", sections.changes(evidence)),
        _Section("machines", "Machines", sections.machines(evidence)),
        _Section("states-together", "States together", sections.state_grid(evidence)),
        _Section("invariants", "Invariants", sections.invariants(evidence)),
        _Section("guards", "Guards", sections.guards(evidence)),
        _Section("bounds", "Bounds", sections.bounds(evidence)),
    ]
    template = templating.environment().get_template("page.html.jinja")
    return template.render(
        title=title(evidence.spec),
        digest=evidence.spec["digest"],
        coverage=evidence.spec["note"] if "source" in evidence.spec else None,
        tiles=summary.tiles(evidence),
        warnings=evidence.warnings,
        sections=[section for section in every_section if section.content],
        stylesheet=templating.stylesheet(),
    )
