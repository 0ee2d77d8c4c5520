"""`topophase monitor` on long logs, against a bare loop over `csv.reader` and `System.step`.

python benchmarks/monitor.py [EVENTS]
"""

import csv
import json
import os
import random
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "orders.py"
COLUMNS = ("time", "order", "event", "total", "amount", "in_stock")
TIME = "2026-03-02T09:00:00Z"


def lawful(events, entities):
    """Orders that take turns to be paid, shipped, delivered, and then refunded bit by bit."""
    chance = random.Random(0)
    for number in range(events):
        turn, order = divmod(number, entities)
        if turn == 0:
            details = {"event": "Pay", "total": chance.randrange(10**7, 10**8)}
        elif turn == 1:
            details = {"event": "Ship", "in_stock": True}
        elif turn == 2:
            details = {"event": "Deliver"}
        else:
            details = {"event": "Refund", "amount": chance.randrange(1, 5000)}
        yield {"time": TIME, "order": f"order-{order}", **details}


def unlawful(events, entities):
    for number in range(events):
        yield {"time": TIME, "order": f"order-{number % entities}", "event": "Deliver", "total": 1}


def write(path, rows):
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, COLUMNS)
            writer.writeheader()
            writer.writerows(rows)
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def monitored(path, status, *options):
    """The command's seconds of processor time, and its peak memory in MB (as Linux counts it)."""
    command = [sys.executable, "-m", "topophase", "monitor", f"{EXAMPLE}:orders", path]
    command += ["--id", "order", "--event", "event", *options]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, ended, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(ended) == status
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def bare_loop(path):
    orders, records = runpy.run_path(EXAMPLE)["orders"], {}
    started = time.process_time()
    with path.open(newline="") as file:
        rows = csv.reader(file)
        next(rows)
        for _, order, event, total, amount, in_stock in rows:
            record = records.get(order) or orders.new(total=int(total))
            inputs = {"amount": int(amount)} if amount else {"in_stock": in_stock == "True"}
            records[order] = orders.step(record, event.lower(), **inputs)
    return time.process_time() - started


def main(events=1_000_000):
    events = int(events)
    entities = events // 5
    with tempfile.TemporaryDirectory() as folder:
        table, lines = Path(folder, "log.csv"), Path(folder, "log.jsonl")
        for name, rows, status, options in [
            ("no violations", lawful, 0, []),
            ("all violations, --json", unlawful, 1, ["--json"]),
        ]:
            _, short = monitored(write(table, rows(events // 10, 1000)), status, *options)
            _, long = monitored(write(table, rows(events, 1000)), status, *options)
            print(f"{name}: ten times the events, {long / short:.2f} times the memory")
        measured = {
            "CSV, all violations, --json": monitored(
                write(table, unlawful(events, entities)), 1, "--json"
            ),
            "JSON Lines": monitored(write(lines, lawful(events, entities)), 0),
            "CSV": monitored(write(table, lawful(events, entities)), 0),
        }
        # Last, since a child's peak memory starts at that of this process.
        bare = bare_loop(table)
    print(f"{events:,} events of {entities:,} entities:")
    for name, (seconds, memory) in measured.items():
        print(f"  {name}: {seconds / bare:.1f} times the loop ({seconds:.1f} s, {memory:.0f} MB)")


if __name__ == "__main__":
    main(*sys.argv[1:])
