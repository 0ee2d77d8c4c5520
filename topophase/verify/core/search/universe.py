"""The bounds of one search."""

from attrs import frozen

from ...findings import Json


@frozen
class Universe:
    """Steps that may come in any order and any number of times, starting from an empty scope."""

    name: str
    words: str
    steps: tuple[Json, ...]
    versions: int = 2
    has_prompts: bool = False  # Each record's context is checked too.

    @property
    def bounds(self) -> str:
        also = ", and their contexts" if self.has_prompts else ""
        versions = "one version" if self.versions == 1 else f"up to {self.versions} versions"
        return f"{self.words}; {versions} of each{also}"
