from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any, Literal, NewType
from uuid import UUID

import pytest

from topophase.models.errors import InvalidInput
from topophase.verify.monitor.cells import ABSENT, Converter, Declaration


class Tier(Enum):
    NONE = 0
    GOLD_PLUS = 2


class Colour(Enum):
    RED = "dark-red"


def converter(listed, annotation=Any, dates=None):
    return Converter("x", Declaration(tuple(listed), annotation), dates)


@pytest.mark.parametrize(
    ("listed", "annotation", "cell", "value"),
    [
        ([1], Any, " -35 ", -35),
        ([1], Any, "35.0", 35),
        ([1], Any, "1e3", 1000),
        ([1], Any, "1,234,567", 1234567),
        ([1], Any, "9007199254740993.0", 9007199254740993),
        ([1], Any, Decimal("35.000"), 35),
        ([1], Any, "", ABSENT),
        ([1], Any, "NaN", ABSENT),
        ([1], Any, None, ABSENT),
        ([0.5], Any, float("nan"), ABSENT),
        ([0.5], Any, "35", 35.0),
        ([0.5], Any, "1.250", 1.25),
        ([0.5], Any, "-inf", float("-inf")),
        ([0.5], Any, Decimal("0.1"), 0.1),
        ([0, 0.5], Any, "2", 2),
        ([0, 0.5], Any, "2.5", 2.5),
        ([0, Decimal("0.5")], Any, "2", Decimal(2)),
        ([0], Decimal, 2, Decimal(2)),
        ([0], Decimal, "19,99", Decimal("19.99")),
        ([0], Decimal, "1.234,50", Decimal("1234.50")),
        ([0], Decimal, "1,234.50", Decimal("1234.50")),
        ([Fraction(1, 2)], Any, "0.25", Fraction(1, 4)),
        ([Fraction(1, 3)], Any, "1/3", Fraction(1, 3)),
        ([True], Any, "False", False),
        ([True], Any, "0", False),
        ([True], Any, "YES", True),
        ([True], Any, 1, True),
        ([None], int | None, "7", 7),
        ([None], int | None, "", None),
        ([None, 1], Any, "NULL", None),
        ([None], str | None, "NULL", None),
        ([None], str | None, "None", None),
        ([None], str | None, "NA", "NA"),
        ([None], Any, "7", "7"),
        (["a"], Any, "007", "007"),
        (["a"], Any, 7, "7"),
        (["a"], Any, "", ABSENT),
        (["a", ""], Any, "", ""),
        (["all", 1], Any, "5", 5),
        (["none", None], Any, "none", "none"),
        (["a"], Literal["a", 1], "1", 1),
        ([0], NewType("Cents", float), "1.5", 1.5),
        ([Tier.NONE], Any, "Gold Plus", Tier.GOLD_PLUS),
        ([Tier.NONE], Any, "Tier.GOLD_PLUS", Tier.GOLD_PLUS),
        ([Tier.NONE], Any, 2, Tier.GOLD_PLUS),
        ([Tier.GOLD_PLUS], Any, "none", Tier.NONE),
        ([Tier.NONE], Any, "NaN", ABSENT),
        ([Colour.RED], Any, "Dark Red", Colour.RED),
        ([None], date | None, "5 Jan 2026", date(2026, 1, 5)),
        ([], datetime, "2026-01-05T09:00:00Z", datetime(2026, 1, 5, 9, tzinfo=UTC)),
        ([], timedelta, "PT1H", timedelta(hours=1)),
        ([], UUID, str(UUID(int=1)), UUID(int=1)),
        ([()], tuple[int, ...], "[1, 2]", (1, 2)),
        ([frozenset()], Any, ["a"], frozenset("a")),
    ],
)
def test_a_cell_gets_its_declared_type(listed, annotation, cell, value):
    got = converter(listed, annotation)(cell)
    assert (got, type(got)) == (value, type(value))


@pytest.mark.parametrize(
    ("listed", "cell", "said"),
    [
        ([1], "35.5", "not a whole number; if it can have a fraction"),
        ([1], True, "x is 'true', which is not a whole number"),
        ([1], "1_000", "not a whole number"),
        ([1], "1e999999999", "not a whole number"),
        ([1], Decimal("1e999999999"), "not a whole number"),
        ([1], "1.000", "a fraction or be in thousands"),
        ([0.5], "1,234", "a fraction or be in thousands"),
        ([0.5], "$5", "not a number"),
        ([True], "2", "not true or false"),
        (["a"], {"a": 1}, "not text"),
        ([Tier.NONE], "silver", "not one of NONE, GOLD_PLUS"),
        ([date(2026, 1, 1)], "01/02/2026", "say which with --dates"),
        ([()], "[1,", "not a tuple"),
    ],
)
def test_a_cell_is_never_guessed_at(listed, cell, said):
    with pytest.raises(InvalidInput, match=said):
        converter(listed)(cell)


@pytest.mark.parametrize(("first", "second"), [("35,50", "1.250"), ("1.250", "35,50")])
def test_a_point_is_doubted_beside_a_decimal_comma(first, second):
    convert = converter([0.5])
    convert(first)
    with pytest.raises(InvalidInput, match="thousands"):
        convert(second)


def test_the_order_of_a_date_can_be_given():
    assert converter([], date, "dmy")("01/02/2026") == date(2026, 2, 1)
