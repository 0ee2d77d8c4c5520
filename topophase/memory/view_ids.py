"""Built-in views are not stored, so their ids say how to compute them: `addr@2#summary`."""

import re
from typing import NamedTuple

from ..models.records import Ref

_PATTERN = re.compile(r"(.+)@([1-9][0-9]{0,17})#([a-z_]+)")


class BuiltIn(NamedTuple):
    source: Ref
    kind: str

    @property
    def id(self) -> str:
        return f"{self.source.id}@{self.source.version}#{self.kind}"


def built_in(id: str) -> BuiltIn | None:
    match = _PATTERN.fullmatch(id) if "#" in id else None
    return BuiltIn(Ref(match[1], int(match[2])), match[3]) if match else None
