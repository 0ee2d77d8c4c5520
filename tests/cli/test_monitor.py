import csv
import io
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from topophase.fsm import Refusal

HEADER = "order,event,total,amount,in_stock\n"
ORDERS = ["monitor", "orders.py:orders"]
OPTIONS = ["--id", "order", "--event", "event"]
FINES = """
import sys
from decimal import Decimal
from attrs import evolve, field, frozen, validators
from statemachine import State, StateMachine
from topophase.fsm import System

@frozen
class Fine:
    amount: Decimal = field(validator=validators.lt(1000))
    paid: Decimal = Decimal(0)
    appeals: int = 0
    vehicle: str = "car"
    status: str = "new"

class Status(StateMachine):
    new = State(initial=True)
    open = State()
    closed = State(final=True)

    create_fine = new.to(open)
    pay = open.to(closed, cond="is_settled") | open.to.itself()
    appeal = open.to.itself(cond="may_appeal")
    re_open = open.to.itself(cond="divides")
    reopen = open.to.itself(cond="leaves")
    note = open.to.itself()

    def is_settled(self, paid):
        print("chatter")
        return self.model.paid + paid == self.model.amount

    def may_appeal(self):
        return self.model.appeals > 0

    def divides(self):
        return 1 / 0

    def leaves(self):
        sys.exit(0)

    def on_pay(self):
        pass

def add_payment(fine, paid: Decimal):
    return evolve(fine, paid=fine.paid + paid)

def not_negative(fine):
    return fine.amount >= 0

def notes_are_signed(before, event, after):
    return event != "note" or event.author != "nobody"

fines = System(
    Fine,
    machines={"status": Status},
    values={"amount": [Decimal(1), Decimal(2)], "appeals": range(3), "vehicle": ["car", "van"]},
    start={"appeals": 2},
    arguments={"pay": {"paid": [1]}, "note": {"author": ["clerk"]}},
    effects={
        "pay": add_payment,
        "appeal": lambda fine: evolve(fine, appeals=fine.appeals - 1),
    },
    invariants=[not_negative, notes_are_signed],
)
"""


@pytest.fixture
def monitor(in_process, orders_file, tmp_path):
    """Gives the result, with what `--json` printed as its `report`."""
    (tmp_path / "fines.py").write_text(FINES)

    def run(log, *options, name="log.csv", system="orders.py:orders", as_json=True):
        (tmp_path / name).write_bytes(log if isinstance(log, bytes) else log.encode())
        flags = [*OPTIONS, *options, *["--json"] * as_json]
        result = in_process("monitor", system, name, *flags)
        if as_json and result.stdout:
            result.report = json.loads(result.stdout)
            result.lines = [each["line"] for each in result.report["violations"]]
            result.reasons = [each["reason"] for each in result.report["violations"]]
            result.left_out = "\n".join(result.report["left_out"])
        return result

    return run


@pytest.fixture
def fines(monitor):
    return lambda log, *options, **more: monitor(log, *options, system="fines.py:fines", **more)


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_a_lawful_log_passes(monitor):
    done = monitor(HEADER + "a,pay,3\nb,pay,9\na,ship,,,true\nb,refund,,9\na,deliver\nb,cancel\n")
    assert (done.exit_code, done.stderr) == (0, "")
    assert [done.report[key] for key in ("events", "entities", "violations")] == [6, 2, []]


def test_an_entity_stays_where_it_was_after_a_violation(monitor):
    done = monitor(HEADER + "a,Pay,3\na,Refund,,4\na,Refund,,3\na,Cancel\n")
    assert done.exit_code == 1
    (violation,) = done.report["violations"]
    assert "`clears_balance` is false" in violation.pop("reason")
    assert violation == {"line": 3, "id": "a", "event": "Refund"}


@pytest.mark.parametrize("system", ["orders", "orders_with_bug"])
@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_the_violations_are_the_steps_that_the_system_refuses(monitor, example, system, name):
    chance, orders = random.Random(1), getattr(example, system)
    rows, records, refused = [], {}, []
    for number in range(2000):
        order, total = str(chance.randrange(150)), chance.randint(1, 4)
        event = chance.choice(["pay", "refund", "refund", "ship", "deliver", "cancel"])
        inputs = {"in_stock": chance.random() < 0.7}
        if event == "refund":
            inputs["amount"] = chance.randint(1, 3)
        rows.append({"order": order, "event": event, "total": total, **inputs})
        after = orders.step(records.setdefault(order, orders.new(total=total)), event, **inputs)
        if isinstance(after, Refusal):
            refused.append(number + (2 if name == "log.csv" else 1))
        else:
            records[order] = after
    table = io.StringIO()
    csv.DictWriter(table, HEADER.strip().split(",")).writerows(rows)
    log = HEADER + table.getvalue() if name == "log.csv" else json_lines(*rows)
    done = monitor(log, name=name, system=f"orders.py:{system}")
    assert done.lines == refused
    assert any("breaks refunded_never_ships" in each for each in done.reasons) == ("bug" in system)


@pytest.mark.parametrize("written", ["Create Fine", "CreateFine", "CREATE-FINE", " create_fine "])
def test_an_event_can_be_spelt_loosely(fines, written):
    assert fines(f"order,event,amount\na,{written},1\n").exit_code == 0


def test_the_closest_spelling_wins_and_a_tie_is_an_error(fines):
    start = "order,event,amount\na,create_fine,1\n"
    assert "re_open raised" in fines(start + "a,Re Open\n").reasons[0]
    tie = fines(start + "a,re.open\n")
    assert tie.exit_code == 2
    assert "log.csv:3: 're.open' could be any of the events 're_open', 'reopen'" in tie.stderr


def test_columns_can_be_spelt_loosely_but_not_twice(monitor):
    assert monitor("Order,EVENT,Total,InStock\na,pay,1\na,ship,,no\n").lines == [3]
    twice = monitor("order,event,total,InStock,in.stock\na,pay,1\n")
    assert twice.exit_code == 2
    assert "'in_stock' could be any of the columns 'InStock', 'in.stock'" in twice.stderr


def test_the_columns_of_process_mining(fines):
    log = (
        ",case:concept:name,concept:name,case:amount,paid,org:resource\n"
        "0,A1,Create Fine,0.3,,561\n1,A1,Pay,0.3,0.1,\n2,A1,Pay,0.3,0.2,\n3,A1,Pay,0.3,5.0,\n"
    )
    done = fines(log, "--id", "case:concept:name", "--event", "concept:name")
    assert (done.lines, done.reasons) == ([5], ["status is closed, and pay has no edge from there"])
    assert "Unused columns: column 1, org:resource." in done.left_out


def test_a_column_of_states_is_not_the_start(monitor):
    done = monitor("order,event,total,Payment\na,pay,3,paid\n")
    assert done.exit_code == 0
    assert "Columns of states, neither read nor compared: Payment." in done.left_out


def test_an_argument_is_not_the_start_of_a_field_that_always_starts_the_same(fines):
    log = "order,event,amount,paid\na,pay,2,1\na,create_fine\na,pay,,1\na,pay,,1\n"
    assert fines(log).lines == [2]


def test_what_the_log_does_not_give_starts_as_the_system_says(fines):
    done = fines("order,event,amount\na,create_fine,1\n" + "a,appeal\n" * 3)
    assert done.lines == [5]
    assert "taken from the system: appeals (1), vehicle (1)." in done.left_out
    assert fines("order,event,amount,appeals\na,create_fine,1,0\na,appeal\n").lines == [3]


def test_the_verdict_names_callbacks_unlisted_text_and_unfinished_entities(fines):
    done = fines("order,event,amount,vehicle\na,create_fine,1,Van\nb,create_fine,1,car\n")
    assert "Callbacks, which never run: Status.on_pay" in done.left_out
    assert "used as it is: vehicle='Van'." in done.left_out
    assert "status reached no final state: open (2)." in done.left_out


def test_an_unknown_event_is_a_violation_unless_ignored(monitor):
    log = HEADER + "a,Create Order,3\n,heartbeat\na,pay\na,refund,,3\nb,Create Order,1\n"
    assert monitor(log, "--ignore", "heartbeat").lines == [2, 6]
    done = monitor(log, "--ignore", "create_order", "--ignore", "Heartbeat", "--ignore", "typo")
    assert (done.exit_code, done.report["events"], done.report["checked"]) == (0, 5, 2)
    assert "Ignored events: create_order (2), Heartbeat (1), typo (0)." in done.left_out
    assert "never started: 1." in done.left_out


def test_an_event_of_the_system_can_be_ignored(monitor):
    assert monitor(HEADER + "a,pay,3\na,DELIVER\n", "--ignore", "Deliver").exit_code == 0


@pytest.mark.parametrize("log", ["", "\n\n", HEADER, HEADER + "a,ping\n"])
def test_checking_nothing_is_no_clean_bill(monitor, log):
    done = monitor(log, "--ignore", "ping", as_json=False)
    assert done.exit_code == 2
    assert "nothing was checked" in done.stderr
    assert "no violations" not in done.stdout


def test_code_that_raises_or_exits_is_a_violation(fines):
    done = fines("order,event,amount\na,create_fine,1\na,re_open\na,reopen\na,appeal\n")
    assert (done.exit_code, done.lines) == (1, [3, 4])
    assert "ZeroDivisionError: division by zero (fines.py, line" in done.reasons[0]
    assert "SystemExit" in done.reasons[1]


def test_a_starting_record_is_checked_too(fines):
    done = fines("order,event,amount\na,create_fine,-1\nb,create_fine,5000\na,create_fine,1\n")
    assert done.lines == [2, 3]
    assert done.reasons[0] == "the starting record breaks not_negative"
    assert done.reasons[1].startswith("the starting record raised ValueError")


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("a,ship", "ship needs in_stock, which the log lacks"),
        ("a,refund,,NaN", "refund needs amount, which the log lacks"),
        ("a,refund,,1.5", "amount is '1.5', which is not a whole number"),
        ("a,ship,,,maybe", "in_stock is 'maybe', which is not true or false"),
        ("a,,,1", "this row has no event in 'event'"),
    ],
)
def test_a_bad_row_loses_its_entity_and_no_other(monitor, row, said):
    done = monitor(HEADER + f"a,pay,3\n{row}\na,deliver\nb,deliver,1\n")
    assert (done.exit_code, done.lines, done.report["checked"]) == (2, [5], 2)
    assert f"error: log.csv:3: {said}" in done.stderr
    assert "later rows of their entities: 2." in done.left_out


def test_a_value_is_missed_only_when_it_is_needed(monitor, fines):
    assert monitor(HEADER + "a,ship,3\na,refund\n").report["errors"] == []
    assert "log.csv:2: the log gives no total" in monitor(HEADER + "a,pay\n").stderr
    by_invariant = fines("order,event,amount\na,create_fine,1\na,note\n")
    assert "log.csv:3: note needs author" in by_invariant.stderr


@pytest.mark.parametrize(
    ("name", "log", "said"),
    [
        ("log.csv", "id,type\n1,pay\n", "log.csv:1: found no header with the columns 'order' and"),
        ("log.csv", "order,type\n1,pay\n", "no column 'event' for --event; found 'order', 'type'"),
        ("log.csv", HEADER + ",pay,3\n", "log.csv:2: this row has no id in 'order'"),
        ("log.csv", HEADER + "a,pay,3,,\nb,pay,1,200,,\n", "log.csv:3: the rows up to here do not"),
        ("log.csv", HEADER + 'a,pay,"3\n', "log.csv:2: a quoted cell is not closed"),
        ("log.csv", HEADER + 'a1,"pay,3,,\na2,pay",3,,\n', "log.csv:2: a pair of quotes joins"),
        ("log.csv", HEADER + "a,pay,3\nevent,order,total\n", "log.csv:3: this looks like a header"),
        ("log.csv", HEADER.encode() + b"\xe9,pay,3\n", "`topophase monitor` its --encoding"),
        ("log.jsonl", '{"order": 1, "order": 2}\n', "log.jsonl:1: the key 'order' is given twice"),
        ("log.jsonl", "\n7\n", "log.jsonl:2: each event must be a JSON object"),
        ("log.jsonl", '{"order": ' + "[" * 100_000, "log.jsonl:1: this is nested too deeply"),
        ("log.gz", b"\x1f\x8b\x08", "compressed; unpack it first"),
    ],
    ids=lambda each: repr(each)[:30],
)
def test_bad_input_is_told_with_its_place(monitor, name, log, said):
    done = monitor(log, name=name, as_json=False)
    assert done.exit_code == 2
    assert said in done.stderr
    assert "no violations" not in done.stdout


def test_a_missing_file_is_bad_input(in_process, orders_file):
    done = in_process(*ORDERS, "none.csv", *OPTIONS)
    assert (done.exit_code, "cannot read none.csv" in done.stderr) == (2, True)


def test_what_was_found_before_a_broken_line_is_still_told(monitor):
    log = json_lines({"order": 1, "event": "deliver", "total": 1}) + '{"order": 1, "ev'
    done = monitor(log, name="log.jsonl")
    assert (done.exit_code, done.lines) == (2, [1])
    assert done.report["errors"][0].startswith("log.jsonl:2: ")
    assert "The rest of the file" in done.left_out


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_line_is_the_line_in_the_file(monitor, delimiter, encoding):
    header = "order,event,total,note\n"
    log = f'\nOrders\n\n{header}é,pay,3,"two\nlines"\n,,,\n{header}é,pay,,"x\ny"\né,pay,,\n'
    saved = log.replace(",", delimiter).replace("\n", "\r\n").encode(encoding)
    assert monitor(saved, "--encoding", "cp1252").lines == [9, 11]


def test_ids_that_are_written_differently_can_be_one_entity(monitor):
    ids = [1, "1", 1.0, "01", "\xe9", "e\u0301"]
    rows = [{"order": id, "event": "pay", "total": "3"} for id in ids]
    done = monitor("\n" + json_lines(*rows), name="log")
    assert (done.report["entities"], done.lines) == (3, [3, 4, 7])
    assert monitor(json.dumps(rows, indent=1), name="log.json").lines == [7, 12, 27]


def test_money_in_json_is_exact_and_prints_stay_out_of_the_report(fines):
    log = (
        '{"order": 1, "event": "create_fine", "amount": 0.30000000000000000001}\n'
        '{"order": 1, "event": "pay", "paid": 0.3}\n'
        '{"order": 1, "event": "pay", "paid": 1e-20}\n'
        '{"order": 1, "event": "appeal"}\n'
    )
    done = fines(log, name="log.jsonl")
    assert (done.lines, done.stderr) == ([4], "chatter\n" * 2)


def test_the_text_has_one_history_for_each_kind(monitor):
    log = HEADER + "a,pay,3\nb,deliver,1\nc,pay,5\na,refund,,1\na,pay\nc,pay\n"
    text = monitor(log, as_json=False).stdout
    assert text.startswith(
        "2 violations: payment is paid, and pay has no edge from there\n"
        "  At lines 6, 7\n"
        "  The history of a:\n"
        "    line 2  pay → payment='paid', shipping='waiting'\n"
        "    line 5  refund (amount=1) → payment='paid', shipping='waiting'\n"
        "    line 6  pay → violation\n"
        "  It had total=3, refunded=1.\n\n"
        "1 violation: shipping is waiting"
    )
    assert text.endswith("Checked 6 events of 3 entities: 3 violations in 3 entities.\n")


def test_long_histories_and_many_kinds_are_cut_and_say_so(monitor):
    log = HEADER + "a,pay,99\n" + "a,refund,,1\n" * 30 + "".join(f"a,e{n}\n" for n in range(1100))
    text = monitor(log, as_json=False).stdout
    assert text.count("The last 20 steps of a:") == 25
    assert "1,075 violations of other kinds" in text
    assert len(monitor(log).lines) == 1100


def test_the_logs_text_stays_text(monitor):
    log = json_lines({"order": "\x1b[2J\nok \ud800", "event": "\x1b[31m[b]", "total": 1})
    text = monitor(log, name="log.jsonl", as_json=False).stdout
    assert "The history of \\u001b[2J\\nok \\ud800:" in text
    assert "\x1b" not in text
    assert monitor(log, name="log.jsonl").report["violations"][0]["event"] == "\x1b[31m[b]"


def test_standard_input_is_read_without_loading_the_memory_or_a_fuzzer(orders_file):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "topophase", *ORDERS, "-", *OPTIONS],
        input=HEADER + "a,pay,1\n",
        cwd=orders_file.parent,
        capture_output=True,
        text=True,
    )
    assert done.stdout.endswith("Checked 1 event of 1 entity: no violations.\n")
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "topophase.verify.monitor.checking" in loaded
    assert not loaded & {"hypothesis", "apsw", "topophase.memory"}


def test_a_terminal_is_shown_progress(orders_file):
    ours, theirs = pytest.importorskip("pty").openpty()
    log = Path(__file__).parents[2] / "examples" / "orders.csv"
    done = subprocess.run(
        [sys.executable, "-m", "topophase", *ORDERS, log, *OPTIONS, "--json"],
        cwd=orders_file.parent,
        env=os.environ | {"TERM": "xterm"},
        stdout=subprocess.PIPE,
        stderr=theirs,
    )
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert b" events, " in terminal.read(4096)
    assert json.loads(done.stdout)["events"] == 11
