"""Every small edit to the example systems is drift, and each that permits more fails a review.

What an edit does is judged here by `System.step` alone, which shares nothing with the diff.
"""

import ast
import copy
import importlib.util
import itertools
import shutil
from pathlib import Path

import pytest

from topophase.fsm import Refusal
from topophase.fsm.system import declaration_of
from topophase.models.errors import TopoPhaseError
from topophase.verify.review import running
from topophase.verify.review.comparison import Side, compare
from topophase.verify.review.runnable import RunnableSystem
from topophase.verify.review.system_spec import system_spec
from topophase.verify.systems.loading import Loaded
from topophase.verify.values import fields

EXAMPLES = Path(__file__).parents[3] / "examples"
OPERATORS = {
    ast.Eq: [ast.NotEq, ast.GtE],
    ast.NotEq: [ast.Eq],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.In: [ast.NotIn],
    ast.Add: [ast.Sub],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
}
NAMES = {"max": "min", "all": "any", "paid": "unpaid", "due": "declined", "gone": "idle"}
TEXTS = {"payment == 'repaid'": "payment != 'unpaid'", "retries < 3": "retries < 30", **NAMES}


def variations(node):
    """Changed copies of one node."""
    if isinstance(node, ast.Compare):
        for kind in OPERATORS.get(type(node.ops[0]), ()):
            yield ast.Compare(node.left, [kind(), *node.ops[1:]], node.comparators)
    elif isinstance(node, ast.BinOp | ast.BoolOp):
        for kind in OPERATORS.get(type(node.op), ()):
            yield type(node)(**vars(node) | {"op": kind()})
    elif isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield ast.Constant(not node.value)
    elif isinstance(node, ast.Constant) and isinstance(node.value, int):
        yield from (ast.Constant(node.value + step) for step in (1, -1))
    elif isinstance(node, ast.Constant) and node.value in TEXTS:
        yield ast.Constant(TEXTS[node.value])
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in NAMES:
        yield ast.Name(NAMES[node.id], node.ctx)
    elif isinstance(node, ast.List):
        for left_out in node.elts:
            yield ast.List([each for each in node.elts if each is not left_out], node.ctx)
    elif isinstance(node, ast.Call) and {"cond", "unless"} & {each.arg for each in node.keywords}:
        yield ast.Call(node.func, node.args, [])
    elif isinstance(node, ast.Return):
        yield ast.Return(ast.Constant(True))


def mutants(text):
    tree = ast.parse(text)
    for number, node in enumerate(ast.walk(tree)):
        for variation in variations(node):
            changed = copy.deepcopy(tree)
            target = next(itertools.islice(ast.walk(changed), number, None))
            target.__dict__.update(vars(variation))
            yield f"{ast.unparse(node)} → {ast.unparse(variation)}", ast.unparse(changed)


def system_in(path, name):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name)


def stepped(system, record, event, inputs):
    try:
        after = system.step(record, event, **inputs)
    except TopoPhaseError:
        raise
    except Exception:
        return None
    return None if isinstance(after, Refusal) else after


def what_it_does(old, new, most=400):
    """The ways in which `new` behaves otherwise, on the original's listed values."""
    listed = declaration_of(old)
    moves = [
        (event, dict(zip(among, values, strict=True)))
        for event in listed.movers
        for among in [listed.arguments.get(event, {}) | listed.facts]
        for values in itertools.product(*among.values())
    ]
    given = [
        dict(zip(listed.values, values, strict=True))
        for values in itertools.product(*listed.values.values())
    ]
    pairs, found = [(old.new(**each), new.new(**each)) for each in given], set()
    seen = set(pairs)
    for was, now in itertools.islice(pairs, most):  # It grows on the way.
        if fields(was) != fields(now):
            found.add("differs")
        for event, inputs in moves:
            after = stepped(old, was, event, inputs), stepped(new, now, event, inputs)
            if after[0] is None and after[1] is not None:
                found.add("permits more")
            elif after[0] is not None and after[1] is None:
                found.add("differs")
            elif after[0] is not None and after not in seen:
                seen.add(after)
                pairs.append(after)
    return found


def side_of(system):
    loaded = Loaded.of(system)
    return Side(system_spec(loaded), RunnableSystem(loaded.declared))


@pytest.mark.parametrize(
    ("file", "name", "least"),
    [("orders.py", "orders", 12), ("billing.py", "billing", 6), ("job_queue.py", "fenced", 12)],
)
def test_no_mutant_of_an_example_gets_past_a_review(tmp_path, monkeypatch, file, name, least):
    # Many mutants count without end, and would each be followed for seconds.
    monkeypatch.setattr(running, "MAX_STEPS", 4000)
    monkeypatch.setattr(running, "FEWER_STEPS", 500)
    monkeypatch.setattr("topophase.verify.review.system_spec._STATES_FOR_VALUES", 400)
    old = system_in(Path(shutil.copy(EXAMPLES / file, tmp_path)), name)
    before, loosened, missed = side_of(old), 0, []
    for number, (edit, text) in enumerate(mutants((EXAMPLES / file).read_text())):
        path = tmp_path / f"mutant_{number}.py"
        path.write_text(text)
        try:
            new = system_in(path, name)
            does = what_it_does(old, new)
            after = side_of(new)
        except Exception:  # It is no system any more, which every command says.
            continue
        if does and after.spec["digest"] == before.spec["digest"]:
            missed.append(f"same digest: {edit}")
        if "permits more" in does:
            loosened += 1
            shown = [each for each in compare(before, after).changes if each.sequence]
            if "permitted" not in [each.kind for each in shown]:
                missed.append(f"no sequence: {edit}")
            by_files = compare(Side(before.spec), Side(after.spec))
            if not by_files.fails_on({"permitted"}):
                missed.append(f"passes by files: {edit}")
    assert missed == []
    assert loosened >= least
