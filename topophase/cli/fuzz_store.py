"""`topophase fuzz --store`."""

import importlib
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from ..models.errors import InvalidInput, unknown
from ..verify.stores.campaign import WORDS, StoreCheck, fuzz_store
from ..verify.systems.loading import module_at
from ..verify.verdicts import Verdict
from .output import BAD, GOOD, QUIET, progress, say, say_json, show, table

# Each one's module, its adapter, and the package whose version is reported.
STORES = {
    "topophase": ("integrations.peers.own", "TopoPhaseAdapter", "topophase"),
    "topophase-langgraph": ("integrations.peers.langgraph", "on_topophase", "topophase"),
    "langgraph-memory": ("integrations.peers.langgraph", "in_memory", "langgraph-checkpoint"),
    "langgraph-sqlite": (
        "integrations.peers.langgraph",
        "on_sqlite",
        "langgraph-checkpoint-sqlite",
    ),
    "mem0": ("integrations.peers.mem0", "Mem0Adapter", "mem0ai"),
    "chroma": ("integrations.peers.chroma", "ChromaAdapter", "chromadb"),
}


_HELD, _SEEN = WORDS[Verdict.SAMPLED], WORDS[Verdict.VIOLATED]


def run(address: str, seconds: float, seed: int, as_json: bool) -> None:
    with redirect_stdout(sys.stderr):
        make, version = _adapter(address)
    if not as_json:
        say(f"Fuzzing the store {address}", f" ({version})" if version else "")
        say(f"Seed {seed}, {seconds:g} s, and then as long as shrinking takes")
    started = time.monotonic()
    with progress(seconds) as advance, redirect_stdout(sys.stderr):
        verdicts = fuzz_store(
            make,
            seconds=seconds,
            seed=seed,
            progress=lambda runs: advance(time.monotonic() - started, f"{runs:,} runs"),
        )
    seen = [each for each in verdicts if each.verdict == _SEEN]
    if as_json:
        checks = [each._asdict() for each in verdicts]
        say_json({"store": address, "version": version, "seed": seed, "checks": checks})
    else:
        _show(verdicts, seen)
    sys.exit(1 if seen else 0)


def _show(verdicts: list[StoreCheck], seen: list[StoreCheck]) -> None:
    made = table("invariant", "where", "verdict", "tries>", "")
    for each in verdicts:
        tries = f"{each.tries:,}" if each.tries else ""
        why = "" if each.verdict in (_HELD, _SEEN) else each.detail
        style = {_HELD: None, _SEEN: BAD}.get(each.verdict, QUIET)
        made.add_row(each.invariant, each.place, each.verdict, tries, why, style=style)
    say()
    show(made)
    say()
    for each in seen:
        say((f"Seen: {each.invariant}, {each.place}", BAD))
        for number, step in enumerate(each.steps, 1):
            say(f"  {number}. {step}")
        say(f"  then {each.detail}")
    if seen:
        say(("The store may mean to do this; see its docs.", QUIET))
    else:
        say(("Nothing was seen.", GOOD))


def _adapter(address: str) -> tuple[Callable[[Path], Any], str | None]:
    """What makes the adapter, and the version of the store behind it if that is known."""
    if ":" in address:
        module, name = module_at(address, "adapter")
        if not callable(make := getattr(module, name, None)):
            raise InvalidInput(f"{address} is no class or function")
        return make, None
    if address not in STORES:
        raise unknown("store", address, [*STORES, "file.py:name"])
    place, name, package = STORES[address]
    try:
        make = getattr(importlib.import_module(f"..{place}", __package__), name)
    except ImportError as error:
        raise InvalidInput(str(error)) from None
    with suppress(metadata.PackageNotFoundError):
        return make, f"{package} {metadata.version(package)}"
    return make, None
