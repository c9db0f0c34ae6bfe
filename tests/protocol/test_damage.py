"""No damage to a net, or to the answers of a system, gives anything but a result or a diagnostic."""

import json
from collections import Counter
from copy import deepcopy
from random import Random

import pytest
from lxml import etree

from situate.commands.protocol import explore_net
from situate.protocol.generator import generate
from situate.protocol.harness import Conversation
from situate.protocol.reader import read_net
from situate.protocol.system import System
from tests.damage import damaged, survives
from tests.protocol.test_pnml import ALL, DECLARATIONS, LOW, TWO, YES, A, X, label, number, op, place

NET = b"""\
parameter size = 2
colour Mode = { idle, busy }
module Lock(secret) {
  input try
  output opened
  place Left: 0 .. size = size
  place State: Mode = idle
  transition Open { take try(c, _), Left(n); when c == secret and n > 0; put opened(n / 2), Left(max(n - 1, 0)) }
  transition Flip { take State(m); no 2 of Left(_); put State(if m < busy then busy else idle) }
  transition Reject { take invalid }
  optional Flip
  decision Open
  state Used { read Left(1) }
  abnormal Blocked via Used { read Left(0) }
}
place try: (code: 0 .. 1, urgent: Boolean)
place opened: 0 .. 1
place Visitor = 1
use lock[i: 1 .. 1] = Lock(secret = i)
transition Try { take Visitor; choose c: 0 .. 1; put try(c, true) }
transition Enter { take opened(_); put Visitor }
test lock[1]
"""
MARKS = b'pnml "a.pnml"\ntest t\nstressful Full { read p(a) }\ntransition Reject { take invalid }\ndecision t\n'
GUARD = op("or", op("lessthan", X, A), op("equality", X, LOW), op("not", YES), op("gt", op("div", TWO, TWO), TWO))
ARCS = [
    ("p", "t", op("numberof", number(1), X)),
    ("t", "q", op("tuple", op('useroperator declaration="after"', X), op("successor", TWO))),
    ("q", "u", op("tuple", X, op("cardinality", op("subtract", ALL, X, op("scalarproduct", number(0), A))))),
    ("u", "p", op("predecessor", X)),
]
PNML = f"""<pnml><net id="n"><page id="top">
{place("p", "C", op("add", ALL, A))}{place("q", "CR")}
<place id="r"><initialMarking><text>2</text></initialMarking></place><referencePlace id="s" ref="r"/>
<transition id="t">{label("condition", GUARD)}</transition><transition id="u"/><arc source="s" target="u"/>
{"".join(f'<arc source="{a}" target="{b}">{label("hlinscription", term)}</arc>' for a, b, term in ARCS)}
</page>{label("declaration", f"<declarations>{DECLARATIONS}</declarations>")}</net></pnml>""".encode()
LIMIT, SEEDS = 50_000, range(100)


def sequences(path):
    return generate(System(read_net(path)), LIMIT)[0]


def rearranged(random, content):
    """Damage that leaves the XML well formed."""
    root = etree.fromstring(content)
    for _ in range(random.choice([1, 1, 2, 3])):
        nodes = list(root.iterdescendants()) or [etree.SubElement(root, "net")]
        node, other = random.choice(nodes), random.choice(nodes)
        match random.randrange(5):
            case 0:
                node.getparent().remove(node)
            case 1:
                node.getparent().replace(node, deepcopy(other))
            case 2:
                node.append(deepcopy(other))
            case 3:
                node.tag = other.tag
            case 4:
                values = [value for one in nodes for value in one.attrib.values()]
                for key in node.keys()[:1]:
                    node.set(key, random.choice([*values, "", "-1", "0", "9", "9" * 18]))
    return etree.tostring(root)


def test_a_net(tmp_path):
    survives(sequences, tmp_path / "a.net", NET, SEEDS)


def test_a_file_of_marks(tmp_path):
    (tmp_path / "a.pnml").write_bytes(PNML)
    survives(sequences, tmp_path / "a.net", MARKS, SEEDS[: len(SEEDS) // 2])


@pytest.mark.parametrize("damage", [damaged, rearranged])
def test_pnml(tmp_path, damage):
    survives(lambda path: explore_net(path, limit=LIMIT), tmp_path / "a.pnml", PNML, SEEDS, damage)


class Babbler:
    """Stands where a link would, and answers the first `try` with this line."""

    def __init__(self, line):
        self._line = line

    def begin(self, seed):
        return b"[]"

    def ask(self, line):
        return self._line if '"try"' in line else b"[]"


def test_an_answer(tmp_path):
    (tmp_path / "a.net").write_bytes(NET)
    system, outcomes = System(read_net(tmp_path / "a.net")), Counter()
    sequence = next(test for test in generate(system, LIMIT)[0] if test.kind == "force-abnormal")
    sound = json.dumps([{"name": "opened", "from": "lock[1]", "args": {"value": 1}}]).encode()
    nested = (sound.replace(b"1}", b"[" * depth + b"]" * depth + b"}") for depth in range(800, 1100, 3))
    for line in (*(damaged(Random(seed), sound) for seed in SEEDS), *nested):
        run = Conversation(system, Babbler(line), sequence, 0)
        assert run.has_failed and not run.error
        outcomes[run.breakdown and run.breakdown.how] += 1
    assert outcomes.keys() == {"garbled", None}
