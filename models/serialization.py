"""Results as plain JSON values."""

from typing import Any

import msgspec

_ENCODER = msgspec.json.Encoder(order="deterministic")


def to_json(result: object) -> Any:
    """Any result of a `Memory` call as plain JSON values, as tapes and `--json` show it.

    Args:
        result: A record, a receipt or any other result; or a list or dict of them.
    """
    return msgspec.json.decode(_ENCODER.encode(result))
