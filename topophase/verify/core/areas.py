"""The code that the fuzzer's reach and the generated mutants are measured on."""

from pathlib import Path

# Patterns, under the package's folder.
AREAS = {
    "decision": (
        *("memory/decide/*.py", "memory/gathering.py", "models/rows.py", "fsm/memory/guards.py"),
        *("invariants/forms.py", "invariants/neighbours.py", "invariants/preconditions.py"),
    ),
    "reading": (
        "memory/reading/*.py",
        "memory/filters.py",
        "memory/lookups.py",
        "memory/policy.py",
    ),
    "transfer": ("transfer/*.py",),
    "index": ("storage/word_index.py", "storage/counts.py", "memory/vectors/nearest.py"),
    "ledger": ("tracking/following.py", "tracking/ledger.py", "tracking/table.py"),
}
ROOT = Path(__file__).parents[2]


def files_of(area: str) -> list[str]:
    """Relative to the package's folder, with forward slashes."""
    found = (path for pattern in AREAS[area] for path in ROOT.glob(pattern))
    return sorted(path.relative_to(ROOT).as_posix() for path in found)
