"""Mixes threads, forks, interrupts and `kill -9`, and checks that all that returned has lasted.

python benchmarks/soak.py                       # 10,000 faults on a file
python benchmarks/soak.py --server URL          # in a schema that it then drops

In each round one or two workers open the store, and read and write from three threads. A timer
interrupts the main thread, which also forks children that do the same and may outlive it. A worker
closes the store or is killed. Every call is noted in a file before it starts and after it returns.
When the round's processes have all gone, the store is opened afresh and held to that file.
"""

import argparse
import os
import random
import re
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from topophase import Memory, NotFound

FAULTS = ("interrupt", "fork", "kill")
LONGEST_ROUND = 90  # Seconds, after which a round counts as hung.


class Worker:
    """One process's work. Each record's text is made from its id, so the notes need only ids."""

    def __init__(self, target, notes, known):
        self.target, self.notes, self.known = target, notes, known
        self.memory = None
        self.is_in_call = False

    def note(self, *words):
        os.write(self.notes, f"{' '.join(words)}\n".encode())  # One append, so it is never torn.

    def run(self):
        signal.signal(signal.SIGALRM, self.interrupt)
        sys.unraisablehook = self.note_unraisable
        self.memory, stop = Memory(self.target), threading.Event()
        threads = [
            threading.Thread(target=self.repeat, args=(call, stop))
            for call in (self.read, self.write)
        ]
        for thread in threads:
            thread.start()
        for _ in range(random.randint(3, 12)):
            if random.random() < 0.35:
                self.fork()
            self.interrupted_call()
        stop.set()
        for thread in threads:
            thread.join()
        self.memory.close()

    def repeat(self, call, stop):
        try:
            while not stop.wait(random.uniform(0, 0.002)):
                call()
        except Exception:
            self.note_failure()

    def fork(self):
        self.note("fork")
        if os.fork() == 0:
            self.exit_after(self.child)

    def child(self):
        if random.random() < 0.5:
            self.memory = Memory(self.target)
        self.interrupted_call()
        for _ in range(3):
            self.write()
            time.sleep(random.uniform(0, 0.04))  # So that the parent may close meanwhile.
        if random.random() < 0.5:
            self.memory.close()

    def exit_after(self, work):
        try:
            work()
        except BaseException:
            self.is_in_call = False
            self.note_failure()
        finally:
            os._exit(0)

    def note_failure(self):
        self.note("failed", traceback.format_exc().splitlines()[-1])

    def note_unraisable(self, dropped):
        """Python drops an interrupt that comes inside a finalizer, so that one is not counted."""
        if dropped.exc_type is not KeyboardInterrupt:
            self.note("failed", repr(dropped.exc_value))

    def interrupt(self, *_):
        if self.is_in_call:
            self.is_in_call = False
            raise KeyboardInterrupt

    def interrupted_call(self):
        call = self.read if random.random() < 0.2 else self.write
        try:
            self.is_in_call = True
            signal.setitimer(signal.ITIMER_REAL, 10 ** random.uniform(-3.7, -1.3))
            call()
            self.is_in_call = False
        except KeyboardInterrupt as error:
            self.kept = error  # As a notebook keeps the last exception, and all its frames.
            self.note("interrupt")
        signal.setitimer(signal.ITIMER_REAL, 0)

    def read(self):
        self.memory.search(f"first{random.choice(self.known or ['none'])}")
        self.memory.records(limit=20)

    def write(self):
        kind = random.choice(["observe", "observe", "batch", "forget"]) if self.known else "observe"
        id = random.choice(self.known) if kind == "forget" else os.urandom(8).hex()
        self.note("tried", kind, id)
        if kind == "forget":
            self.memory.forget(id)
        elif kind == "observe":
            self.memory.observe(f"first{id}", id=id, source="soak")
        else:
            with self.memory.batch():
                self.memory.observe(f"first{id}", id=id, source="soak")
                self.memory.correct(id, f"second{id}")
        self.note("returned", kind, id)
        self.known.append(id)


def one_round(target, notes, known):
    """Returns when every process that it started, and every child of those, has ended."""
    all_gone, alive = os.pipe()
    workers = []
    for _ in range(random.randint(1, 2)):
        if (process := os.fork()) == 0:
            os.setpgid(0, 0)
            worker = Worker(target, notes, known)
            worker.exit_after(worker.run)
        workers.append(process)
    os.close(alive)
    for process in workers:
        if random.random() < 0.7:
            time.sleep(random.uniform(0, 0.15))
            os.kill(process, signal.SIGKILL)
    if not select.select([all_gone], [], [], LONGEST_ROUND)[0]:
        os.write(notes, b"failed a process hung\n")
        for process in workers:
            with suppress(ProcessLookupError):
                os.killpg(process, signal.SIGKILL)
    os.close(all_gone)
    for process in workers:
        if (status := os.waitpid(process, 0)[1]) == signal.SIGKILL:
            os.write(notes, b"kill\n")
        elif status:
            os.write(notes, f"failed a worker ended with status {status}\n".encode())


class Account:
    """What the notes say, and how the store differs from that."""

    def __init__(self):
        self.counts = Counter()
        self.tried, self.returned = defaultdict(set), defaultdict(set)
        self.problems = {}

    def take(self, lines):
        """Returns the ids that they name."""
        ids = set()
        for line in lines:
            what, _, rest = line.strip().partition(" ")
            if what == "failed":
                self.problems[len(self.problems)] = f"failed: {rest}"
            elif what in FAULTS:
                self.counts[what] += 1
            else:
                kind, id = rest.split()
                (self.tried if what == "tried" else self.returned)[id].add(kind)
                ids.add(id)
        return ids

    def check(self, target, ids):
        with Memory(target) as memory:
            for id in ids:
                if problem := self.problem(memory, id):
                    self.problems[id] = f"{problem}: {id}"

    def problem(self, memory, id):
        tried, returned = self.tried[id], self.returned[id]
        try:
            record = memory.get(id)
        except NotFound:
            return "lost" if returned else None
        if record.status == "forgotten":
            return None if "forget" in tried else "lost"
        if "forget" in returned:
            return "revived"
        whole = f"second{id}" if "batch" in tried else f"first{id}"
        return None if record.content == whole else "half written"

    def check_bytes(self, path):
        stored = b"".join(each.read_bytes() for each in path.parent.glob(f"{path.name}*"))
        for id in set(re.findall(rb"(?:first|second)([0-9a-f]{16})", stored)):
            if "forget" in self.returned[id.decode()]:
                self.problems.setdefault(id.decode(), f"still in the file: {id.decode()}")

    def check_with_doctor(self, target):
        program = [sys.executable, "-m", "topophase", "doctor", "--db", target]
        if (done := subprocess.run(program, capture_output=True, text=True)).returncode:
            self.problems["doctor"] = f"doctor: {done.stdout}{done.stderr}"

    def report(self):
        calls = Counter(kind for kinds in self.returned.values() for kind in kinds)
        found = Counter(each.partition(":")[0] for each in self.problems.values())
        faults = ", ".join(f"{self.counts[each]:,} {each}s" for each in FAULTS)
        return [
            f"{self.counts.total():,} faults: {faults}",
            f"acknowledged: {calls['observe']:,} writes, {calls['batch']:,} batches, "
            f"{calls['forget']:,} forgets",
            ", ".join(
                f"{found[each]} {each}"
                for each in dict.fromkeys(["lost", "revived", "half written", "failed", *found])
            ),
            *list(self.problems.values())[:10],
        ]


def soak(target, faults, folder):
    account, known = Account(), []
    Memory(target).close()
    with open(folder / "notes", "ab") as notes, open(folder / "notes") as noted:
        while account.counts.total() < faults:
            one_round(target, notes.fileno(), random.sample(known, min(len(known), 5)))
            ids = account.take(noted.readlines())
            account.check(target, ids)
            known += [id for id in ids if account.returned[id] and id not in account.problems]
    account.check(target, list(account.tried))  # A later round may have undone an earlier one.
    account.check_with_doctor(target)
    if isinstance(target, Path):
        account.check_bytes(target)
    return account


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--faults", type=int, default=10_000)
    parser.add_argument("--server", metavar="URL")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.server:
            from topophase.verify.core.fuzzing.backends import scratch

            with scratch(options.server) as url:
                account = soak(url, options.faults, Path(folder))
        else:
            account = soak(Path(folder, "soak.db"), options.faults, Path(folder))
    print(*account.report(), sep="\n")
    return 1 if account.problems else 0


if __name__ == "__main__":
    sys.exit(main())
