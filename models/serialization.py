"""Results as plain JSON values."""

from typing import Any

import msgspec

_ENCODER = msgspec.json.Encoder(order="deterministic")


def to_json(result: object) -> Any:
    """Any result of a `Memory` call as plain JSON values, as tapes and `--json` show it."""
    return msgspec.json.decode(_ENCODER.encode(result))
