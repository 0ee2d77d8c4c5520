"""What a command is about: the memory core, or a user's system."""

import sys
from contextlib import redirect_stdout
from functools import cached_property

from ..verify.findings import Json
from ..verify.review.building import core_spec, system_spec
from ..verify.review.reading import CORE
from ..verify.systems.loading import load


class Subject:
    def __init__(self, address: str | None) -> None:
        self.address = None if address == "core" else address
        self.name = self.address or CORE
        # What the user's module prints must not get into JSON output.
        with redirect_stdout(sys.stderr):
            self.loaded = load(self.address) if self.address else None

    @cached_property
    def spec(self) -> Json:
        with redirect_stdout(sys.stderr):
            return system_spec(self.loaded) if self.loaded else core_spec()

    @property
    def heading(self) -> str:
        return f"{self.name} (spec {self.spec['digest']})"

    @property
    def identity(self) -> Json:
        return {"system": self.name, "digest": self.spec["digest"]}
