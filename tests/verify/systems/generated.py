"""Systems that are written at random from a seed, as the source that a user might write."""

from random import Random

PRELUDE = """
import copy, dataclasses, typing
import attrs, pydantic
from annotated_types import Ge, Interval, MultipleOf
from statemachine import State, StateMachine
from topophase.fsm import Many, System
"""
# How each kind of record is declared, and how an effect changes one.
KINDS = [
    ("@attrs.frozen\nclass R:", "attrs.evolve(r, {})"),
    ("@attrs.frozen(slots=False)\nclass R:", "attrs.evolve(r, {})"),
    ("@dataclasses.dataclass(frozen=True)\nclass R:", "dataclasses.replace(r, {})"),
    ("@dataclasses.dataclass(frozen=True, slots=True)\nclass R:", "dataclasses.replace(r, {})"),
    ("class R(typing.NamedTuple):", "r._replace({})"),
    ("class R(pydantic.BaseModel, frozen=True):", "r.model_copy(update=dict({}))"),
]
STATES = ["p", "q", "s"]


def built(source):
    names = {"__name__": "generated"}
    exec(compile(PRELUDE + source, "generated.py", "exec"), names)
    return names["system"]


def machine(name, events, guard, random):
    lines = [f"class {name}(StateMachine):", "    p = State(initial=True)"]
    lines += ["    q = State()", "    s = State()"]
    ring = [("p", "q"), ("q", "s"), ("s", "p")]
    for number, event in enumerate(events):
        ends = [ring[number]] if number < 3 else []
        ends += [tuple(random.choices(STATES, k=2)) for _ in range(random.randint(not ends, 2))]
        edges = [f"{a}.to({b}{f', cond={g}' if (g := guard(event)) else ''})" for a, b in ends]
        lines.append(f"    {event} = {' | '.join(edges)}")
    return "\n".join(lines)


def finite(seed):
    """One with few states, which uses a record in every way that the search must cope with."""
    random = Random(seed)
    header, change = KINDS[seed % len(KINDS)]
    pick, has_many = random.choice, random.random() < 0.5

    def number(r, *more):
        return pick([f"{r}.a", f"{r}.b", f"{r}.c", f"{r}.total", "1", "2", *more])

    def condition(r, *more):
        simple = [
            f"{number(r, *more)} {pick(['<', '<=', '==', '!='])} {number(r, *more)}",
            f"{r}.m {pick(['==', '!='])} {pick(STATES)!r}",
            f"{r}.seen is {pick(['', 'not '])}None",
            f"{r}.w.count({pick(STATES)!r}) < 2",
            f"copy.copy({r}).seen is None",
            f"'a=1' in repr({r})",
        ]
        one, other = random.choices(simple, [8, 3, 3, 2, 0.3, 0.3], k=2)
        return pick([one, one, f"({one} and {other})", f"({one} or {other})"])

    def inputs(event):
        return ["who"] * (has_many and event[0] == "w") + ["n"] * (event == "m3")

    def guard(event):
        if random.random() < 0.4:
            return None
        names = [*inputs(event), *["fact"] * (random.random() < 0.2)]
        return f"lambda {', '.join(['model', *names])}: {condition('model', *names)}"

    def effect(event):
        names = inputs(event)
        new = {name: f"({number('r', *names)} + {pick('012')}) % 3" for name in "abc"}
        new["seen"] = pick(["None", "True", "1", "r.a", f"6 // {number('r', '3', '3', '3')}"])
        chosen = random.sample(sorted(new), random.randint(1, 2))
        body = change.format(", ".join(f"{name}={new[name]}" for name in chosen))
        if random.random() < 0.15:
            body = f"{body} if {condition('r')} else r"
        return f"lambda {', '.join(['r', *names])}: {body}"

    events = ["m0", "m1", "m2", "m3", *["w0", "w1", "w2"] * has_many]
    effects = [f"{e!r}: {effect(e)}" for e in events if random.random() < 0.6]
    rules = {
        "holds(r)": " or ".join(condition("r") for _ in range(random.randint(2, 6))),
        "steps(x, e, y)": f"e != {pick(events)!r} or {condition('x')} or {condition('y')}",
        **{f"{name}(r)": condition("r") for name in ("met", "kept", "goal", "first", "then")},
    }
    functions = "\n".join(f"def {name}: return {body}" for name, body in rules.items())
    return f"""
{header}
    a: int = 0
    b: int = 0
    c: int = 0
    seen: object = None
    m: str = "p"
    w: tuple = ("p", "p")
    @property
    def total(self): return self.a + self.b
{machine("M", events[:4], guard, random)}
{machine("W", events[4:], guard, random) if has_many else ""}
{functions}
system = System(
    R,
    machines={{"m": M, {'"w": Many(W, 2)' * has_many}}},
    values={pick([{}, {"a": [0, 1, 2]}, {"a": [0, 1, 2]}, {"b": [0, 1]}])},
    arguments={{"m3": {{"n": [0, 2]}}}},
    facts={{"fact": [0, 1]}},
    guards={{"tick": lambda r: {condition("r")}}},
    effects={{"tick": {effect("tick")}, {", ".join(effects)}}},
    invariants={pick(["[]", "[]", "[holds]", "[holds, steps]"])},
    reachable=[met],
    stays_reachable=[kept],
    eventually=[goal],
    leads_to=[(first, then)],
    fair={random.sample([*events, "tick"], random.randint(0, len(events)))},
)
"""


def typed(seed):
    """One whose numbers have no bound. Most steps guard what an invariant says, or nearly do."""
    random = Random(seed)
    header, change = KINDS[seed % len(KINDS)]
    pick = random.choice
    limit = pick([3, 5, 1000])
    claims = [
        "{a} <= {t}",
        "{a} >= 0",
        "{b} <= {a}",
        "{a} + {b} <= {t}",
        "{b} >= 0",
        f"{{b}} <= {limit}",
        "{a} % 2 == 0",
        "{a} != {t} + 2",
        "{a} - {b} < 2 * {t}",
    ]
    wanted = random.sample(claims, 3)
    terms = [
        "{0} + n",
        "{0} - n",
        "{0} + 1",
        "{0} + 2",
        "0",
        "r.t",
        "r.t // 2",
        "min({0} + n, r.t)",
    ]
    terms += ["{0} + 2 * n", "abs({0} - n)", "n % 3", "r.b", "r.a"]
    events = ["m0", "m1", "m2"]
    changes = {}
    for event in events:
        name = pick("ab")
        changes[event] = name, pick(terms).format(f"r.{name}")

    def guard(event):
        name, term = changes[event]
        after = {"a": "r.a", "b": "r.b", "t": "r.t", name: f"({term})"}
        kept = [each.format(**after) for each in wanted if random.random() < 0.8]
        if kept and random.random() < 0.2:
            kept[0] = kept[0].replace("<=", "- 1 <=")
        return kept and f"lambda model, n: {' and '.join(kept)}".replace("r.", "model.")

    effects = [f"{e!r}: lambda r, n: {change.format('='.join(changes[e]))}" for e in events]
    rules = [each.format(a="r.a", b="r.b", t="r.t") for each in wanted]
    rules[2] += f" or r.m == {pick(STATES)!r}" * (random.random() < 0.5)
    functions = "\n".join(f"def rule_{n}(r): return {body}" for n, body in enumerate(rules))
    kind = pick(["Ge(1)", "Ge(1)", "Ge(0)", "Interval(ge=-2, le=20)", "Ge(2), MultipleOf(2)"])
    return f"""
{header}
    t: int
    a: int = 0
    b: int = 0
    m: str = "p"
{machine("M", events, guard, random)}
{functions}
def steps(x, e, y): return {pick(["y.a >= x.a", "y.t == x.t", "y.b - x.b <= e.n + 2"])}
def kept(r): return {pick(["r.m == 'p'", "r.m == 's'", "r.a == 0", "r.b <= r.t"])}
N = typing.Annotated[int, {kind}]
system = System(
    R,
    machines={{"m": M}},
    values={{"t": typing.Annotated[int, Ge({pick([0, 1, 1])})]}},
    arguments={{event: {{"n": N}} for event in {events}}},
    effects={{{", ".join(effects)}}},
    invariants=[rule_0, rule_1, rule_2, steps],
    stays_reachable=[kept],
)
"""
