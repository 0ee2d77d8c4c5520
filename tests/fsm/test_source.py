"""A function is read the same on every version of Python. 3.11 is the standard."""

import ast
import sys
from types import CodeType

import pytest

from topophase.fsm import names
from topophase.fsm.unparsing import unparse


def keys(pattern, count):
    return ", ".join(pattern.format(n) for n in range(count))


BODIES = [
    "return a in ('b', 'c') or a in ['d'] or a not in {'e', 'f'} or a == ['g']",
    "return ['a', 'b'], ['c', 'd', -1], {'e', 'f', 'g'}, ['h', 'i', J], ('k', ('l', L))",
    "for b in ['c']: D[E] = F",
    "return {'a': A}, {'b': B, 'c': C}, {'d': D, E: F}, {'g': G, **H, 'i': I, 'j': J}",
    "return {" + keys("'k{}': A", 15) + "}, {" + keys("'m{}': A", 16) + "}",
    "return {" + keys("'k{}': A", 20) + "}",
    "F('a', 'b', 'c', d=D); F(*a, e=E); F(*a, f=F, g=G); F('h', 'i', 'j', **K)",
    f"F({keys('k{}=A', 15)}); F({keys('m{}=A', 20)})",
    "b = c = 1; return [d + b + E for d in F(c) if G for h in ['i']], J",
    "return {B: C for d in [E for f in G]}, {b for c in a if (b := H)}",
    "b = 1; return lambda c=D, *, e='f': a + b + c + enclosed + G",
    "@B\ndef c(d: E = 'f') -> G:\n  nonlocal a\n  a = H\n  return c\nI",
    "global B; B = 1; C.d += E; del C.f; g: H = I; return B",
    "class B(C, d=E):\n  f: G = H\n  def i(self): return f, self.__j",
    "return self.__b, __C, self.__d__",
    "import b.c, d.e as f; from g.h import i as j, k; from . import m",
    "try: B\nexcept C as d: E\nelse: F\nfinally: G",
    "match a:\n  case B(c=d) | [d, *_]: E\n  case {'f': [*g], **h} if I: J\n  case 'k' as m: N",
    "with B as c: return f'd{E:f}'",
]


def inner(code):
    return next(each for each in code.co_consts if isinstance(each, CodeType))


def comparable(found):
    """Without what cannot be the name of a member that a spec covers."""
    mentioned = {name for name in found.mentioned if name.isidentifier() and name[:2] != "__"}
    return mentioned - {"return"}, list(dict.fromkeys(found.globals)), found.imports


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="it compares with Python 3.11's bytecode")
@pytest.mark.parametrize("future", ["", "from __future__ import annotations"])
@pytest.mark.parametrize("body", BODIES)
def test_the_syntax_gives_the_names_that_the_bytecode_has(body, future):
    indented = "".join(f"   {line}\n" for line in body.splitlines())
    tree = ast.parse(f"{future}\nclass Own:\n def outer(enclosed):\n  def it(self, a):\n{indented}")
    code = inner(inner(inner(compile(tree, "<test>", "exec"))))
    node = tree.body[-1].body[0].body[0]
    assert comparable(names.in_syntax(node, code)) == comparable(names.in_bytecode(code))


@pytest.mark.parametrize(
    "text",
    [
        """f'{a!r:>{b}} {{c}}\\n'""",
        """f"{a['b']} c\"""",
        """f"it's {a}\"""",
        """f'"{a}"'""",
        '''f"""{a['b']} "c" d"""''',
        """f'''a="{b['c']}"d'''""",
        '''f"""{f"{a['b']}"}"""''',
        """f"{('a' if b else 'c')}{ {'d'}}\"""",
    ],
)
def test_f_strings_are_written_with_the_quotes_that_311_chose(text):
    assert unparse(ast.parse(text)) == text
