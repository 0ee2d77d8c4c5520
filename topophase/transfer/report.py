"""What an import did."""

from attrs import define, field


@define(kw_only=True)
class Imported:
    """What an import did. `forgotten` was left out, since it or its source is forgotten here."""

    added: int = 0
    already_there: int = 0
    forgotten: list[str] = field(factory=list)
    without_text: int = 0  # Chat messages that only call a tool or carry an image.
    kept_as_metadata: list[str] = field(factory=list)
    ignored: list[str] = field(factory=list)  # Keys of the object around the rows.
    scopes: list[str] = field(factory=list)  # Those written to; a tape's lines can name their own.
    erased: list[str] = field(factory=list)  # By a tape's `forget` lines.
