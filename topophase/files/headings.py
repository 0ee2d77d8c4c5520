"""Headings and keys, which people spell in many ways."""

import re


def plain(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().casefold())
