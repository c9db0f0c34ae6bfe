"""The meaning of properties, read off the manual: slow, with the whole trace in hand.

All times and intervals of the random cases are multiples of a quarter second. So it is enough to look at each multiple,
and at one time between each two. A value is a pair: the least and the most that the margin can be.
"""

import math
from functools import cache
from itertools import permutations

from situate.model import expression as e
from situate.model import trace as t
from situate.semantics.matcher import evaluate
from tests.oracle.literal import replayed

STEP = 125_000
INF, TINY = math.inf, math.ulp(0.0)
UNKNOWN, TRUE, FALSE = (-INF, INF), (INF, INF), (-INF, -INF)


def _not(value):
    return -value[1], -value[0]


def _all(values):
    return tuple(map(min, zip(TRUE, TRUE, *values, strict=True)))


def _any(values):
    return tuple(map(max, zip(FALSE, FALSE, *values, strict=True)))


def _occurrences(node, positive=True):
    """Each `occurs`, and whether it stands under an even number of negations."""
    if isinstance(node, e.Occurs):
        yield node, positive
    for place, child in enumerate(e.children(node)):
        negates = isinstance(node, e.Not) or (isinstance(node, e.Implies) and place == 0)
        yield from _occurrences(child, positive != negates)


class Meaning:
    """Of one property on one trace. A binding is a tuple of pairs: a variable's name and an object's id."""

    def __init__(self, specification, requirement, records):
        self.specification, self.requirement = specification, requirement
        header = records[0] if isinstance(records[0], t.Header) else t.Header(version=1)
        records = [record for record in records if not isinstance(record, t.Header)]
        self.until = INF if header.until is None else t.microseconds(header.until)
        self.complete = isinstance(records[-1], t.End)
        self.first, self.last = t.microseconds(records[0].t), t.microseconds(records[-1].t)
        self.instants = sorted({t.microseconds(record.t) for record in records if not isinstance(record, t.End)})
        self.times = range(self.first, self.last + 1, STEP)
        self.worlds, self.messages = {}, {time: [] for time in self.times}
        for time in self.times:
            if time in self.instants:
                world = replayed(specification, [record for record in records if t.microseconds(record.t) <= time])
            self.worlds[time] = world
        ids = {record.id for record in records if isinstance(record, t.Appeared)}
        for message in (record for record in records if isinstance(record, t.Message)):
            self.messages[t.microseconds(message.t)].append(message)
            ids.update([message.args["who"]] if "who" in message.args else [])
        self.ids = sorted(ids)
        self.value = cache(self._value)
        self.named = cache(self._named)

    def _named(self, time, banned_for=None):
        """The absent objects that a message names where the formula has a variable, or bans it for that variable."""
        found = set()
        for occurs, positive in _occurrences(self.requirement.formula):
            for argument in occurs.arguments:
                if argument.object and (banned_for is None or (argument.object == banned_for and not positive)):
                    found |= {one.args["who"] for one in self.messages[time] if one.name == occurs.name}
        return {id for id in found if not self.worlds[time].entity(id).present}

    def _value(self, node, time, binding, positive, between, ends):
        """`between` is what `next` and `previous` are between instants. With `ends`, the trace's end is time's end."""

        def part(node, binding=binding):
            return self.value(node, time, binding, positive, between, ends)

        def negated(node):
            return _not(self.value(node, time, binding, not positive, _not(between), ends))

        match node:
            case e.Not(operand):
                return negated(operand)
            case e.Implies(left, right):
                return _any([negated(left), part(right)])
            case e.And(operands):
                return _all(map(part, operands))
            case e.Or(operands):
                return _any(map(part, operands))
            case e.Related(_, objects, body):
                ids = [dict(binding)[name] for name in objects]
                are_there = all(self.worlds[time].entity(id).present or id in self.named(time) for id in ids)
                return part(body) if are_there else FALSE
            case e.Exists(fragment):
                return _any(self._choices(fragment, time, binding, part))
            case e.Temporal("next" | "previous"):
                return self._adjacent(node, time, binding, positive, between, ends)
            case e.Temporal():
                return self._window(node, time, binding, positive, ends)
            case e.Occurs(name, arguments):
                wanted = {one.parameter: dict(binding)[one.object] for one in arguments}
                found = any(one.name == name and wanted.items() <= one.args.items() for one in self.messages[time])
                return TRUE if found else FALSE
        return self._condition(node, time, binding, positive)

    def _choices(self, fragment, time, binding, part):
        (variable,) = fragment.variables
        inner = [occurs for condition in fragment.conditions for occurs, _ in _occurrences(condition)]
        is_addressed = any(argument.object == variable.name for occurs in inner for argument in occurs.arguments)
        body = e.And((e.IsA(variable.name, variable.type), *fragment.conditions))
        for id in self.ids:
            if self.worlds[time].entity(id).present or (is_addressed and id in self.named(time)):
                yield part(body, (*binding, (variable.name, id)))

    def _condition(self, node, time, binding, positive):
        world = self.worlds[time]
        entities = {name: world.entity(id) for name, id in binding}
        own = [entities[name] for name in e.free_objects(node)]
        if any(entity.id in self.named(time) for entity in own) and not isinstance(node, e.Present):
            if not isinstance(node, e.IsA):
                return UNKNOWN
            metamodel = self.specification.metamodel
            if own[0].type:
                return TRUE if metamodel.is_a(own[0].type, node.type) else FALSE
            if not metamodel.overlaps("Being", node.type):
                return FALSE
            return TRUE if not positive and metamodel.is_a("Being", node.type) else UNKNOWN
        sign = 1 if evaluate(world, node, entities) else -1
        if not isinstance(node, e.Compare):
            return sign * INF, sign * INF
        apart = abs(evaluate(world, e.Arithmetic("-", (node.left, node.right)), entities))
        if math.isnan(apart):
            return UNKNOWN if all(entity.present for entity in own) else FALSE
        return (sign * (apart or TINY),) * 2

    def _adjacent(self, node, time, binding, positive, between, ends):
        if time not in self.instants:
            return between
        place = self.instants.index(time) + (1 if node.operator == "next" else -1)
        if not 0 <= place < len(self.instants):
            return FALSE if place < 0 else UNKNOWN
        return self.value(node.operands[0], self.instants[place], binding, positive, between, ends)

    def _window(self, node, time, binding, positive, ends):
        """`always P` is `not eventually not P`, and likewise in the past."""
        is_universal, is_past = node.operator in ("always", "historically"), node.operator in PAST
        *left, right = node.operands
        if is_universal:
            right = e.Not(right)
        soonest, latest = node.interval or (0, INF)
        result, so_far = FALSE, TRUE
        for other in range(time, self.first - 1, -STEP) if is_past else range(time, self.last + 1, STEP):
            if abs(other - time) > latest:
                break
            if abs(other - time) >= soonest:
                reached = self.value(right, other, binding, positive != is_universal, FALSE, ends)
                if node.interval and not (is_past or self.complete) and other == self.last:
                    reached = reached[0], INF  # the trace broke off in this instant
                result = _any([result, _all([so_far, reached])])
            so_far = _all([so_far, *(self.value(one, other, binding, positive, TRUE, ends) for one in left)])
        if is_past:
            must_be_seen = positive and not is_universal
            goes_on = node.interval and time - latest < self.first and not must_be_seen
        else:
            goes_on = time + latest > self.last and bool(node.interval or not ends)
        if goes_on:
            result = _any([result, _all([so_far, UNKNOWN])])
        return _not(result) if is_universal else result

    def _demands(self, binding, always):
        """Each time of a demand, with whether it is certain, and the time after which there is none."""
        scope = self.requirement.scope or e.Fragment()
        inside = e.And((*(e.IsA(one.name, one.type) for one in scope.variables), *scope.conditions))
        soonest, latest = (always.interval or (0, INF)) if always else (0, 0)
        demands, entered = {}, None
        for time in self.times:
            least, most = self.value(inside, time, binding, False, TRUE, False)
            absent = [(name, id) for name, id in binding if not self.worlds[time].entity(id).present]
            if not absent:
                if least < 0:
                    continue
                entered = time if entered is None else entered
                is_certain = True
            elif most > 0 and len(absent) == 1 and absent[0][1] in self.named(time, absent[0][0]):
                is_certain = least > 0 and bool(always)
            else:
                continue
            if soonest <= time - (time if entered is None else entered) <= latest:
                demands[time] = is_certain
        return demands, INF if entered is None else entered + latest, entered is not None

    def _outcome(self, binding):
        """`failed`, `open`, `passed` or None; the time of the first demand that failed; the margin's bounds."""
        formula = self.requirement.formula
        always = formula if isinstance(formula, e.Temporal) and formula.operator == "always" else None
        body = always.operands[0] if always else formula
        demands, closes, has_entered = self._demands(binding, always)
        least, most, failed, is_triggered = INF, INF, [], False
        for time, is_certain in demands.items():
            is_late = time > self.until
            ends = self.complete and not is_late
            low, high = self.value(body, time, binding, True, TRUE, ends)
            if is_certain and high < 0:
                failed.append(time)
            if is_certain and (high < 0 or not is_late):
                most = min(most, high)
            if not is_late:
                least = min(least, low)
            if is_certain and not is_late:
                antecedent = body.left if always and isinstance(body, e.Implies) else e.TRUE
                is_triggered |= self.value(antecedent, time, binding, False, FALSE, ends)[0] > 0
        if failed:
            return "failed", failed[0] - failed[0] % (2 * STEP), most
        limit = min(closes, self.until)
        is_closed = not always or self.last > limit or (self.complete and (self.last >= limit or closes == INF))
        if not (is_closed or isinstance(body, e.Implies)) and (has_entered or demands):
            is_triggered = True
        margin = least if least > 0 else most
        if least < 0 or (is_triggered and not is_closed):
            return "open", None, margin
        return "passed" if is_triggered else None, None, margin

    def judged(self):
        """Passed, failed and open bindings; the time and the binding of each failure; the margin."""
        names = [variable.name for variable in (self.requirement.scope or e.Fragment()).variables]
        bindings = [tuple(zip(names, ids, strict=True)) for ids in permutations(self.ids, len(names))]
        outcomes = {binding: self._outcome(binding) for binding in bindings}
        words = [word for word, _, _ in outcomes.values()]
        failures = [(time / 1e6, sorted(one)) for one, (word, time, _) in outcomes.items() if word == "failed"]
        margin = min((margin for _, _, margin in outcomes.values()), default=INF)
        return words.count("passed"), words.count("failed"), words.count("open"), sorted(failures), margin


PAST = ("historically", "once", "since")
