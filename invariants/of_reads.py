"""Predicates on what reads and calls give back. They restate the read policy as outcomes."""

from ..models.states import Status, Tier, Use
from .subjects import Call, Read


def forgotten_is_hidden(it: Read) -> bool:
    """A forgotten record is neither shown nor found."""
    return it.status != Status.FORGOTTEN or not (it.shown or it.found)


def rejected_is_hidden(it: Read) -> bool:
    """A rejected candidate is neither shown nor found."""
    return it.status != Status.REJECTED or not (it.shown or it.found)


def outdated_is_hidden(it: Read) -> bool:
    """Stale and invalidated records are neither shown nor found; superseded ones are not found."""
    if it.status == Status.STALE or it.status == Status.INVALIDATED:
        return not (it.shown or it.found)
    return it.status != Status.SUPERSEDED or not it.found


def reads_have_consent(it: Read) -> bool:
    """Showing needs `present`, and finding needs `retrieve`."""
    may_show = not it.shown or Use.PRESENT in it.consent
    return may_show and (not it.found or Use.RETRIEVE in it.consent)


def served_inside_window(it: Read) -> bool:
    """A record outside its window is neither shown nor found."""
    return _in_window(it) or not (it.shown or it.found)


def cold_waits_for_restore(it: Read) -> bool:
    """A cold record is neither shown nor found."""
    return it.tier != Tier.COLD or not (it.shown or it.found)


def unblocked_is_served(it: Read) -> bool:
    """A standing, valid record out of cold is shown and found, as far as it consents."""
    stands = it.status == Status.CURRENT or it.status == Status.LIVE or it.status == Status.FRESH
    if it.tier == Tier.COLD or not _in_window(it):
        return True
    if (stands or it.status == Status.SUPERSEDED) and Use.PRESENT in it.consent and not it.shown:
        return False
    return it.found or not (stands and Use.RETRIEVE in it.consent)


def failure_leaves_no_trace(it: Call) -> bool:
    """After a refused or failed call, the scope's snapshot is as it was."""
    return not it.failed or bool(it.own_before == it.own_after)


def other_scopes_are_untouched(it: Call) -> bool:
    """After any call, every other scope's snapshot is as it was."""
    return bool(it.others_before == it.others_after)


def _in_window(it: Read) -> bool:
    started = it.valid_from is None or it.valid_from <= it.now
    return started and (it.valid_to is None or it.now < it.valid_to)
