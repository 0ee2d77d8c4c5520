"""What a digest covers, what it says that it does not, and what an earlier release approved."""

import json
import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[2] / "fixtures" / "systems"
RECORD = """
@frozen
class Payment:
    amount: int = 1
    status: str = "open"
"""
SYSTEM = """
{top}
{record}
class Status(StateMachine):
    open = State(initial=True)
    done = State(final=True)
    pay = open.to(done, cond="allowed"{on})

    def allowed(self):
        return {guard}
    {member}

system = System(Payment, machines=dict(status=Status), values=dict(amount=[1]){more})
"""


def source(guard="True", top="", record=RECORD, member="", on="", more=""):
    return SYSTEM.format(**locals())


def record(heading, line):
    return source(record=f"{heading}\n    amount: int\n    {line}\n    status: str = 'open'")


ATTRS = "@frozen\nclass Payment:"
DATACLASS = "@dataclasses.dataclass(frozen=True)\nclass Payment:"
PYDANTIC = "class Payment(pydantic.BaseModel, frozen=True):"
VALIDATOR = (
    "@pydantic.field_validator('amount')\n    @classmethod\n    def few(cls, n): return n % 71"
)
FRAUD = "class Fraud:\n    @staticmethod\n    def before_pay(): return 71"
# In each, 71 becomes 72, and no listed value notices.
HIDDEN = {
    "default of a listed field": source(record=RECORD.replace("= 1", "= 71")),
    "default of a dataclass": record(DATACLASS, "limit: int = 71").replace("[1]", "[1], limit=[2]"),
    "factory": record(ATTRS, "limit: int = field(factory=lambda: min(71, 3))"),
    "one of several validators": record(
        ATTRS, "n: int = field(default=1, validator=[validators.ge(0), lambda *a: a[2] < 71])"
    ),
    "converter": record(
        ATTRS, "n: int = field(default=1, converter=attrs.converters.default_if_none(71))"
    ),
    "key for equality": record(ATTRS, "n: int = field(default=1, eq=lambda n: n % 71)"),
    "constraint": record(PYDANTIC, "n: int = pydantic.Field(1, le=71)"),
    "annotation": record(PYDANTIC, "n: typing.Literal[1, 71] | None = 1"),
    "pydantic validator": record(PYDANTIC, VALIDATOR),
    "hook of a library": record(PYDANTIC, "def model_post_init(self, _): assert self.amount < 71"),
    "defaultdict": source(
        "1 < LIMITS.default_factory()", "LIMITS = collections.defaultdict(lambda: 71)"
    ),
    "dict of one's own": source(
        "1 < LIMITS['x']", "class L(dict):\n    def __missing__(self, _): return 71\nLIMITS = L()"
    ),
    "deep value": source("bool(DEEP)", "DEEP = " + "[" * 12 + "71" + "]" * 12),
    "method of a set": source("not is_banned(1)", "is_banned = {71}.__contains__"),
    "method of a pattern": source("not matches('x')", "matches = re.compile('71').match"),
    "partial of a builtin": source(
        "big([1])", "big = functools.partial(max, key=lambda n: n % 71)"
    ),
    "namespace": source(
        "RULES.ok(1)", "import types\nRULES = types.SimpleNamespace(ok=lambda n: n < 71)"
    ),
    "library decorator": source(
        "bool(limit())", "import contextlib\n@contextlib.contextmanager\ndef limit(): yield 71"
    ),
    "object with a func": source(
        "RULE.limit > 1",
        "class Rule:\n    def __init__(self, f, n): self.func, self.limit = f, n\n"
        "RULE = Rule(lambda: 0, 71)",
    ),
    "default of a class in a guard": source(
        "Terms().n > 1", "@frozen\nclass Terms:\n    n: int = 71"
    ),
    "name that is worked out": source(
        "getattr(self, 'is_' + self.model.status)()", member="def is_open(self): return 71"
    ),
    "callback": source(member="def before_pay(self): assert self.model.amount < 71"),
    "callback in the transition": source(on=", on=lambda: print(71)"),
    "helper of a callback": source(top="def mail(): return 71", member="def on_pay(self): mail()"),
    "callback on the record": record(ATTRS, "def after_pay(self): return 71"),
    "validator that is vouched for": source(
        on=", validators='sane'", member="def sane(self): return 71", more=", vouched_for=['sane']"
    ),
    "member of an enum": source(
        "Plan.A.limit > 1",
        "import enum\nclass Plan(enum.Enum):\n    A = 1\nPlan.A.limit = 71",
    ),
    "metadata of a field": record(ATTRS, "n: int = field(default=1, metadata=dict(most=71))"),
    "computed field": record(
        PYDANTIC, "@pydantic.computed_field\n    @property\n    def fee(self) -> int: return 71"
    ),
    "validated call": source(
        "few(1)", "@pydantic.validate_call\ndef few(n: typing.Literal[1, 71]): return True"
    ),
    "member in a format": source("bool('{0.most}'.format(Rules))", "class Rules:\n    most = 71"),
    "listener that a callback adds": source(
        top=FRAUD, member="def on_exit_open(self): self.add_listener(Fraud())"
    ),
    "class as a Live's listener": source(top=FRAUD)
    + "system = Live(lambda: Status(listeners=[Fraud]))",
    "helper of a method that a Live replaces": source("limit()", "def limit(): return 71")
    + "system = Live(Status, facts=dict(allowed=bool))",
    "method that a fact replaces": source("71", more=", facts=dict(allowed=bool)"),
    "__init__": source(member="def __init__(self): super().__init__(); print(71)"),
    "default of a Live's model": source(
        top="@dataclasses.dataclass\nclass Cart:\n"
        "    n: list = dataclasses.field(default_factory=lambda: [71])"
    )
    + "system = Live(lambda: Status(Cart([])))",
}


@pytest.mark.parametrize("name", HIDDEN)
def test_an_edit_that_no_listed_value_notices_is_drift(in_process, write, edit, name):
    write("pay.py", HIDDEN[name])
    assert in_process("spec", "write", "pay.py:system").exit_code == 0
    assert in_process("spec", "check", "pay.py:system").exit_code == 0
    edit("pay.py", "71", "72")
    done = in_process("spec", "check", "pay.py:system")
    assert (done.exit_code, "because" in done.stdout) == (1, True), done.output


def test_a_module_that_a_guard_imports_as_it_runs_is_covered(command, write, edit):
    write("shop/__init__.py", "")
    write("shop/rules.py", "LIMIT = 71")
    write(
        "shop/pay.py",
        source("limit() > 1", "def limit():\n    from . import rules\n    return rules.LIMIT"),
    )
    assert command("spec", "write", "shop.pay:system").returncode == 0
    edit("shop/rules.py", "71", "720")
    assert "LIMIT was 71, and is now 720" in command("spec", "check", "shop.pay:system").stdout


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Payment", "Transfer"),
        ("Status", "Stage"),
        ("def allowed", "def unused(self): ...\n    def allowed"),
        ("amount: int", "amount: 'int'"),
    ],
)
def test_what_does_nothing_is_no_drift(in_process, write, edit, old, new):
    write("pay.py", source(member="def on_pay(self): return 1"))
    digest = json.loads(in_process("spec", "write", "pay.py:system", "--json").stdout)["digest"]
    edit("pay.py", old, new)
    assert in_process("spec", "check", "pay.py:system", "--approved", digest).exit_code == 0


@pytest.mark.parametrize(
    ("guard", "top", "gap"),
    [
        ("not os.getenv('CLOSED')", "", "what it gets from `os` as it runs"),
        ("bool(click.style)", "import click", "the code of the library `click`"),
        ("bool(globals()['x'.upper()])", "X = 1", "what it finds with `globals`"),
        ("bool(sys.modules[__name__])", "import sys", "what it finds with `sys.modules`"),
        ("not LOCK.locked()", "import threading\nLOCK = threading.Lock()", "what a `lock` holds"),
    ],
)
def test_what_cannot_be_fingerprinted_is_listed(in_process, write, guard, top, gap):
    write("pay.py", source(guard, top))
    for words in (["write"], ["check"], ["show"], ["show", "--markdown"]):
        said = in_process("spec", *words, "pay.py:system").stdout
        assert f"guard allowed: {gap}" in said.partition("Not covered by the digest")[2]


def test_a_system_that_is_all_covered_lists_nothing(in_process, orders_file):
    assert "Not covered" not in in_process("spec", "show", "orders.py:orders").stdout


def test_an_event_may_have_the_name_of_one_of_the_librarys_attributes(in_process, write):
    write("pay.py", source().replace("    pay =", "    prepare ="))
    assert in_process("spec", "write", "pay.py:system").exit_code == 0


def test_a_value_that_holds_itself_has_a_digest(in_process, write):
    write("pay.py", source("bool(RING)", "RING = [1]\nRING += [RING] * 3"))
    assert in_process("spec", "write", "pay.py:system").exit_code == 0


def test_a_spec_and_a_digest_of_format_1_pass_with_a_note(in_process, orders_file, edit):
    old = shutil.copy(FIXTURES / "orders-v1.spec.json", "old.json")
    digest = json.loads(Path(old).read_text())["digest"]
    in_process("spec", "write", "orders.py:orders")
    commands = [
        ("check", "orders.py:orders", "--spec", old),
        ("check", "orders.py:orders", "--approved", digest),
        ("diff", old, "orders.py:orders"),
        ("diff", "specs/orders.spec.json", old),
    ]
    for words in commands:
        done = in_process("spec", *words)
        assert (done.exit_code, "covers less" in done.stdout) == (0, True)
    assert "covers less" not in in_process("spec", "check", "orders.py:orders").stdout
    edit("orders.py", '== "paid"', '!= "unpaid"')
    in_process("spec", "write", "orders.py:orders")
    assert [in_process("spec", *words).exit_code for words in commands] == [1, 1, 1, 1]
