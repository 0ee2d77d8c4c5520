"""Headings and keys, which people spell in many ways."""

import re


def plain(name: str) -> str:
    """The spelling by which names are compared: "Occurred At" gives "occurred_at"."""
    return re.sub(r"[\s-]+", "_", name.strip().casefold())
