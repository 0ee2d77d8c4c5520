"""Instants, between callers' datetimes and the stored microseconds."""

from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from .errors import InvalidInput

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def moment(instant: int) -> datetime:
    """A stored instant as a datetime in UTC."""
    return _EPOCH + instant * _MICROSECOND


def is_instant(number: int) -> bool:
    try:
        moment(number)
    except OverflowError:
        return False
    return True


def moment_or_none(instant: int | None) -> datetime | None:
    return None if instant is None else moment(instant)


def instant(name: str, value: object, zone: tzinfo | None = None) -> int:
    """The argument `name` as microseconds since 1970. `zone` is for a time with no offset."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            value = None
    if not isinstance(value, datetime):
        raise InvalidInput(f"{name} must be a datetime, or text such as 2026-05-01T09:00:00Z")
    if value.utcoffset() is None:
        if zone is None:
            raise InvalidInput(f"{name} has no UTC offset; add one, or set the memory's timezone")
        if zone.utcoffset(value.replace(fold=0)) != zone.utcoffset(value.replace(fold=1)):
            raise InvalidInput(f"{name} falls in a change of clocks in {zone}; add its UTC offset")
        value = value.replace(tzinfo=zone)
    try:
        return (value.astimezone(UTC) - _EPOCH) // _MICROSECOND
    except OverflowError:
        raise InvalidInput(f"{name} is outside the years 1 to 9999 in UTC") from None


def optional_instant(name: str, value: object, zone: tzinfo | None) -> int | None:
    return None if value is None else instant(name, value, zone)


def duration(name: str, value: object) -> int:
    """A length of time in microseconds."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        try:
            value = timedelta(seconds=value)
        except (OverflowError, ValueError):
            value = None
    if not isinstance(value, timedelta) or value < timedelta(0):
        raise InvalidInput(f"{name} must be a timedelta or a number of seconds, zero or more")
    return value // _MICROSECOND


def time_zone(value: object) -> tzinfo | None:
    if value is None or isinstance(value, tzinfo):
        return value
    if not isinstance(value, str):
        raise InvalidInput("timezone must be a name such as 'Asia/Tokyo', or a tzinfo")
    try:
        return ZoneInfo(value)
    except (KeyError, ValueError, OSError):
        raise InvalidInput(
            f"timezone {value[:40]!r} is unknown; try one like 'Asia/Tokyo'"
        ) from None
