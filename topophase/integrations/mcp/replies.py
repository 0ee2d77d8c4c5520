"""What a model gets back: compact results, and errors that say what to do next."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError

from ...models.errors import Refused, StorageError, TopoPhaseError
from ...models.serialization import to_json
from ...models.states import Invariant
from .tools import Json

_ADVICE = {
    Invariant.IDENTITY: "Find the right id with `search`; for a new record, leave `id` out.",
    Invariant.FORGET: "It was erased. Leave it out, and do not store its text again.",
    Invariant.REJECTION: "The user has rejected this. Do not propose it again.",
    Invariant.STALENESS: "Read the current records with `context`, and use their [id, version].",
    Invariant.CONSENT: "The user has not consented to this use. Leave the record out.",
    Invariant.VALIDITY: "Check the times, and use what `search` finds now.",
    Invariant.LINEAGE: "Read it again with `search`, and use what is current.",
    Invariant.PROVENANCE: "Say where it comes from, as the guard asks.",
    Invariant.UNCERTAINTY: "Say how unsure it is, as the guard asks.",
}
# The keys of a result under which there are records to compact.
_RECORD_LISTS = ("hits", "evidence", "counterevidence", "updates", "records", "record", "earlier")


def with_advice(tool: Callable[..., Json]) -> Callable[..., Json]:
    """Wrap a tool so that its result is compact, and its errors say what to do next.

    They become `ToolError`, since the SDK hides any other error's message from the model.
    """

    @wraps(tool)
    def call(**arguments: Any) -> Json:
        try:
            result: Json = _compact(to_json(tool(**arguments)))
        except Refused as error:
            advice = _ADVICE.get(error.invariant, "Change the call to meet that.")
            raise ToolError(f"{str(error).rstrip('.')}. Nothing was changed. {advice}") from None
        except StorageError as error:
            raise ToolError(f"{error}. Try again later.") from None
        except TopoPhaseError as error:
            raise ToolError(f"{error}. Mend that and call again.") from None
        return result

    return call


def _compact(value: Any) -> Any:
    """Records without their empty fields, which would only cost tokens."""
    if isinstance(value, list):
        return [_compact(each) for each in value]
    if not isinstance(value, dict):
        return value
    is_record = {"id", "version", "blocked", "recorded_at"} <= value.keys()
    if is_record:
        kept = {key: part for key, part in value.items() if part not in (None, [])}
        if kept.get("overtaken") is False:
            del kept["overtaken"]
        return kept
    return {key: _compact(part) if key in _RECORD_LISTS else part for key, part in value.items()}
