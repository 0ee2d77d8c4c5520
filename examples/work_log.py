"""Who owns which queue, through hand-overs, a correction and a forgotten name.

python examples/work_log.py
"""

from topophase import Ledger, Memory

with Memory() as memory:
    owners = Ledger(memory, "owners")
    billing = owners.set("billing", "Mina", speaker="lead")
    outages = owners.set("outages", "Omar", speaker="lead")
    owners.copy("refunds", "billing")  # "Give refunds to whoever has billing."
    owners.copy("billing", "outages")
    owners.copy("night shift", "refunds")
    print("After the hand-overs:", owners.table())

    memory.correct(billing, {"value": "Lena"})  # It was never Mina.
    print("After the correction:", owners.table())
    print(
        "The night shift came through:",
        [each.label["slot"] for each in owners.explain("night shift")],
    )

    print("Omar asks to be forgotten:", memory.forget(outages).erasure)
    print(memory.context("who is on duty?", include=[owners]))
