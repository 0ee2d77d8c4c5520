"""An order's payment and shipping. Try `topophase check examples/orders.py:orders_with_bug`."""

from attrs import evolve, frozen
from statemachine import State, StateMachine

from topophase.fsm import System


@frozen
class Order:
    total: int
    refunded: int = 0
    payment: str = "unpaid"
    shipping: str = "waiting"


class Payment(StateMachine):
    unpaid = State(initial=True)
    paid = State()
    repaid = State(final=True)

    pay = unpaid.to(paid)
    refund = paid.to(repaid, cond="clears_balance") | paid.to.itself(cond="leaves_balance")

    def clears_balance(self, amount):
        return self.model.refunded + amount == self.model.total

    def leaves_balance(self, amount):
        return self.model.refunded + amount < self.model.total


class Shipping(StateMachine):
    waiting = State(initial=True)
    shipped = State()
    delivered = State(final=True)
    cancelled = State(final=True)

    ship = waiting.to(shipped, cond=["is_paid", "in_stock"])
    deliver = shipped.to(delivered)
    cancel = waiting.to(cancelled, cond="payment == 'repaid'")

    def is_paid(self):
        """We hold the customer's money."""
        return self.model.payment == "paid"


class LooseShipping(Shipping):
    def is_paid(self):
        """We hold the customer's money."""
        return self.model.payment != "unpaid"


def never_overpaid(order):
    """No more is refunded than was paid."""
    return order.refunded <= (0 if order.payment == "unpaid" else order.total)


def refunded_never_ships(before, event, after):
    """An order that was refunded in full is not sent out."""
    return event != "ship" or before.refunded < before.total


def declare(shipping, total=(1, 3), amount=(1, 2)):
    return System(
        Order,
        machines={"payment": Payment, "shipping": shipping},
        values={"total": total},
        arguments={"refund": {"amount": amount}},
        facts={"in_stock": [True, False]},
        effects={"refund": lambda order, amount: evolve(order, refunded=order.refunded + amount)},
        invariants=[never_overpaid, refunded_never_ships],
        reachable=[lambda order: order.shipping == "delivered"],
        stays_reachable=[lambda order: order.payment == "repaid"],
    )


orders = declare(Shipping)
orders_with_bug = declare(LooseShipping)
