"""The review page: one HTML file with nothing to fetch, in which a reviewer can drive the machines.

Python works out plain data (`summary`, `sections/`, `diagram/`), and the markup is in `templates/`.
To add a section, write `templates/sections/ID.html.jinja` and a module for its content, and list
the two in `page`.

`driving/` takes steps on the real code and records them. `scripting` puts those in the page, with
the script in `templates/*.js`, which only looks them up. Without the script the rest still reads.
"""

from typing import Any, NamedTuple

from ..reading import title
from . import scripting, summary, templating
from .driving.exploring import explore
from .driving.replays import Replays
from .evidence import Evidence
from .sections.bounds import bounds
from .sections.changes import changes
from .sections.counterexamples import counterexamples
from .sections.drive import drive
from .sections.guards import guards
from .sections.invariants import invariants
from .sections.machines import machines
from .sections.together import state_grid

__all__ = ["Evidence", "explore", "page"]


class _Section(NamedTuple):
    id: str  # Its anchor, and the name of its template.
    heading: str
    content: Any  # What the template shows. With no content, the section is left out.


def page(evidence: Evidence) -> str:
    replays = Replays(evidence.spec, evidence.old)
    every_section = [
        _Section("counterexamples", "Counterexamples", counterexamples(evidence, replays)),
        _Section("changes", "Changes", changes(evidence, replays)),
        _Section("drive", "Drive it", drive(evidence)),
        _Section("machines", "Machines", machines(evidence)),
        _Section("states-together", "States together", state_grid(evidence)),
        _Section("invariants", "Invariants", invariants(evidence)),
        _Section("guards", "Guards", guards(evidence)),
        _Section("bounds", "Bounds", bounds(evidence)),
    ]
    template = templating.environment().get_template("page.html.jinja")
    return template.render(
        title=title(evidence.spec),
        digest=evidence.spec["digest"],
        coverage=evidence.spec["note"] if "source" in evidence.spec else None,
        has_types="types" in evidence.spec,
        tiles=summary.tiles(evidence),
        warnings=summary.warnings(evidence),
        sections=[section for section in every_section if section.content],
        stylesheet=templating.stylesheet(),
        script=scripting.script(evidence, replays),
    )
