"""Changes to the parts that only format 2 has: declarations, callbacks and proofs."""

from collections.abc import Iterator

from ..findings import Json
from .cases import listed
from .causes import names_in_either, rule_causes
from .change import Change

_NOT_RUN = "a System runs no callbacks, so what this does where the class is used is not known"


def class_changes(old: Json, new: Json) -> Iterator[Change]:
    before, after = old.get("declarations", {}), new.get("declarations", {})
    for name in names_in_either(before, after):
        if name in before and name in after:
            yield from _declaration_changes(name, before[name]["uses"], after[name]["uses"])
        elif name.endswith("the listeners"):
            yield Change("unknown", f"{name} were {'added' if name in after else 'removed'}")
        elif name.startswith("class "):  # A machine, a fact or a type is told of elsewhere.
            yield Change("other", f"{name} is {'now' if name in after else 'no longer'} used")

    before, after = old.get("callbacks", {}), new.get("callbacks", {})
    for name in names_in_either(before, after):
        subject = f"callback {name}"
        if causes := rule_causes(subject, before.get(name), after.get(name)):
            yield Change("unknown", subject, causes=causes, note=_NOT_RUN)

    was, now = old.get("vouched_for", []), new.get("vouched_for", [])
    if was != now:
        summary = f"vouched for: {listed(now) or 'none'} (was {listed(was) or 'none'})"
        yield Change("range", summary)
    for gap in new.get("not_covered", ()):
        if gap not in old.get("not_covered", ()):
            yield Change("other", f"newly not covered by the digest: {gap}")


def _declaration_changes(subject: str, before: Json, after: Json) -> Iterator[Change]:
    """Running both versions shows what a field or a default does. It may never meet a validator."""

    def causes(of_fields: bool) -> list[str]:
        parts = [
            {name: text for name, text in uses.items() if _is_about_fields(name) == of_fields}
            for uses in (before, after)
        ]
        return rule_causes(subject, *({"uses": each} for each in parts))

    if found := causes(of_fields=True):
        yield Change("unknown", f"the fields of {subject}", causes=found, needs_running=True)
    if found := causes(of_fields=False):
        yield Change("unknown", subject, causes=found, note="it may matter where nothing was run")


def _is_about_fields(name: str) -> bool:
    return name.startswith("default of ") or name == "fields"


def proof_changes(before: Json, after: Json) -> Iterator[Change]:
    """Each is the `proofs` of a spec."""
    for name, verdict in after["verdicts"].items():
        was = before["verdicts"].get(name, verdict)
        if was != verdict and "proved" in (was, verdict):
            summary = f"{name} was {was}, and is now {verdict}"
            yield Change("invariant" if was == "proved" else "other", summary)
    for verb, these, those in (("now use", after, before), ("no longer use", before, after)):
        for fact in these["helping_facts"]:
            if fact not in those["helping_facts"]:
                yield Change("other", f"the proofs {verb} the helping fact `{fact}`")
