from random import Random

import pytest

from situate.oracle.changes import LiveBindings
from situate.oracle.judge import judge
from situate.semantics.matcher import compile_search
from tests.oracle.home import home, records


def crowd(random):
    """Few of many objects change at each instant, so that only their bindings are matched again."""
    types = {f"o{number}": ["Robot", "Human", "Animal"][number % 3] for number in range(24)}
    lines, present = [f"0 +{id} {type} x={random.randrange(9)} y=0" for id, type in types.items()], set(types)
    for step in range(150):
        time, id, other = 1 + step // 2, random.choice(list(types)), random.choice(sorted(present))
        if id not in present or random.random() < 0.15:
            lines.append(f"{time} -{id}" if id in present else f"{time} +{id} {types[id]} x=1 y=0")
            present ^= {id}
        elif types[id] == "Robot" != types[other]:
            lines.append(f"{time} {id} {random.choice(['follows', 'follows', '!follows'])} {other}")
        else:
            lines.append(f"{time} {id} x={random.randrange(9)}")
    return records(";".join(lines))


@pytest.mark.parametrize(
    "fragment",
    [
        "r: Robot; b: Being; r nearBy b",
        "a: Being; b: Human; a.x < b.x",
        "r: Robot; b: Being; r follows b; b.x > 2 m",
        "b: Being; not exists { r: Robot; r follows b or r.x == b.x }",
    ],
)
def test_live_bindings_are_those_of_a_fresh_search(fragment):
    specification = home(f"context C {{ {fragment} }}")
    fragment, turns = specification.contexts["C"].fragment, []

    class Checker:
        signals = ()

        def instant(self, time, world, changes):
            self.live = LiveBindings(world, fragment) if changes.first else self.live
            before = set(self.live.current)
            self.live.update(changes)
            now = set(compile_search(fragment)(world))
            assert (set(self.live.current), set(self.live.gained), set(self.live.lost)) == (
                now,
                now - before,
                before - now,
            )
            turns.append(now != before)

    judge(specification, crowd(Random(1)), observers=[Checker()])
    assert sum(turns) > 10
