"""The orders, with any amounts. Try `topophase check examples/any_orders.py:orders`."""

from typing import Annotated

from annotated_types import Ge
from orders import Shipping, declare

Cents = Annotated[int, Ge(1)]
orders = declare(Shipping, total=Cents, amount=Cents)
