"""Subscription billing. Try `topophase check examples/billing.py:endless`, and then `:billing`."""

from attrs import evolve, frozen
from statemachine import State, StateMachine

from topophase.fsm import System


@frozen
class Account:
    status: str = "active"
    retries: int = 0


class Subscription(StateMachine):
    active = State(initial=True)
    due = State()
    declined = State()
    cancelled = State(final=True)

    bill = active.to(due)
    charge = due.to(active, cond="card_works") | due.to(declined)
    retry = declined.to(due, cond="retries < 3") | declined.to(cancelled)
    remind = declined.to.itself()


def is_due(account):
    return account.status == "due"


def is_settled(account):
    return account.status in ("active", "cancelled")


def declare(resets):
    def reset(account):
        return evolve(account, retries=0)

    return System(
        Account,
        machines={"status": Subscription},
        facts={"card_works": [True, False]},
        effects={
            "retry": lambda account: evolve(account, retries=account.retries + 1),
            resets: reset,
        },
        leads_to=[(is_due, is_settled)],
        fair=["retry"],  # Reminders do not put it off for ever.
    )


billing = declare(resets="bill")
endless = declare(resets="charge")  # So the count never gets to three.
