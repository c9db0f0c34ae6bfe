"""Random properties and scenarios."""

from random import Random

from situate.base.diagnostic import InputError
from tests.oracle.home import home
from tests.oracle.random_traces import ROUNDS, SEED, trace_for_properties

_TIMED = ["always", "eventually", "historically", "once"]


def _condition(random, beings):
    options = ["r.speed > 0.5 m/s", "r.speed <= 0 m/s", "r.x < 2 m", "exists { z: Human; z.speed >= 1 m/s }"]
    for b in beings:
        options += [f"r nearBy {b}", f"not (r nearBy {b})", f"present({b})", f"r follows {b}", f"{b}.speed < 1 m/s"]
    return random.choice(options)


def _message(random, beings):
    whom = random.choice([*beings, *beings, "_", "y: Being", "y: Human"])
    return random.choice(["occurs stop()", f"occurs seen({whom})", f"occurs alert({whom})"])


def _interval(random):
    if random.random() < 0.35:
        return ""
    soonest = random.choice([0, 0, 0, 0.5, 1, 1.25])
    return f"[{soonest} s, {soonest + random.choice([0, 0.5, 1, 2.25, 4])} s]"


def _formula(random, beings, depth, words):
    if depth == 0 or random.random() < 0.15:
        return _message(random, beings) if random.random() < 0.3 else _condition(random, beings)
    word = random.choice(words)
    if word == "exists":
        new = f"v{depth}"
        body = _formula(random, [new, new, *beings], depth - 1, words)
        return f"exists {{ {new}: {random.choice(['Being', 'Human'])}; ({body}) }}"
    one = f"({_formula(random, beings, depth - 1, words)})"
    interval = _interval(random) if word in (*_TIMED, "until", "since") else ""
    if word in ("until", "since", "and", "or", "implies"):
        return f"{one} {word} {interval} ({_formula(random, beings, depth - 1, words)})"
    return f"{word} {interval} {one}"


def random_property(random, *, counts_records=True):
    words = [*_TIMED, "until", "since", "not", "and", "or", "implies", "exists"]
    words += ["next", "previous"] if counts_records else []
    beings = random.choice([[], [], ["b"], ["b"], ["b"], ["b", "c"]])
    scope = ["r: Robot", *(f"{b}: Being" for b in beings)]
    if random.random() < 0.3:
        scope.append(_condition(random, beings))
    antecedent = _formula(random, beings, random.choice([0, 0, 1, 2]), words)
    demand = _formula(random, beings, random.randint(1, 3), words)
    always = f"always {_interval(random)}" if random.random() < 0.3 else "always"
    formula = random.choice([f"{always} (({antecedent}) implies ({demand}))", f"{always} ({demand})", demand])
    if random.random() < 0.15:
        ask, answer = (random.choice([*beings, *beings, "_"]) for _ in range(2))
        formula = f"always (occurs seen({ask}) implies eventually {_interval(random)} occurs alert({answer}))"
    return f"property P for {{ {'; '.join(scope)} }}: {formula}"


def cases(count, traces, **options):
    """So many properties for each round, each with so many traces."""
    for seed in range(SEED * count, (SEED + ROUNDS) * count):
        random = Random(seed)
        text = random_property(random, **options)
        for _ in range(traces):
            yield text, trace_for_properties(random), random


def _duration(random):
    return f"{random.choice([0, 0.5, 1, 1, 2, 3])} s"


def _steps(random, beings, depth, names):
    steps, beings = [], list(beings)
    for _ in range(random.choice([1, 1, 2, 2, 3] if depth == 2 else [1, 1, 1, 2])):

        def block(beings=beings):
            return f"{{ {_steps(random, beings, depth - 1, names)[0]} }}"

        b, condition = random.choice([*beings, *beings, "_"]), _condition(random, beings)
        kind, new = random.randrange(22 if depth else 11), f"v{next(names)}"
        if kind < 11:
            signal = random.choice([f"seen({b})", f"alert({b})", f"lost({b})", "stop()", "reset()"])
            plain = [f"A -> B: {signal}"] * 4 + [f"interim {{ {condition} }}"] * 2
            plain += [f"r -> B: {signal} where {condition}", f"A -> B: order({new}); B -> A: done({new})"]
            plain += [f"let {new} = r.x; interim {{ r.x > {new} }}", f"A -> B: seen({new}: Being)"]
            steps.append([*plain, f"interim {{ {new}: Human; r nearBy {new} }}"][kind])
            beings += [new] * (kind > 8)
            continue
        guard = random.choice(["", f"[{condition}]"])
        forms = ["neg {0}", "neg {0}", "neg for {2} {0}", "alt {3} {0} else {1}", "alt {3} {0} else {1}", "opt {3} {0}"]
        forms += ["hold {{ {4} }} for {2}", "hold {{ {4} }} until {0}", "par {0} and {1}", "loop 1 .. 2 {0}"]
        forms += ["consider(stop, alert) {0}"]
        text = forms[kind - 11].format(block(), block(), _duration(random), guard, condition)
        steps.append("A -> B: stop()" if "par " in text and kind == 21 else text)
    return "; ".join(steps), beings


def random_scenario(random):
    while True:
        names, beings = iter(range(1000)), ["b"] * (random.random() < 0.7)
        initial = [
            "r: Robot",
            *(f"{b}: Being" for b in beings),
            *[_condition(random, beings)] * (random.random() < 0.4),
        ]
        limits = f"within {_duration(random)} " * (random.random() < 0.2)
        limits += f"while {{ {_condition(random, beings)} }}" * (random.random() < 0.2)
        steps, later = _steps(random, beings, random.choice([0, 0, 1, 2]), names)
        trigger, beings = (f"trigger {limits} {{ {steps} }}", later) if random.random() < 0.85 else ("", beings)
        steps, beings = _steps(random, beings, random.choice([0, 1, 2, 2]), names)
        steps += f"; final {{ {_condition(random, beings)} }}" * (random.random() < 0.2)
        deadline = f"within {_duration(random)}" * (random.random() < 0.8)
        text = f"scenario S {{ initial {{ {'; '.join(initial)} }}; {trigger}; assert {deadline} {{ {steps} }} }}"
        try:
            return home(text) and text
        except InputError:
            continue


def random_ban(random):
    """A scenario that is all about a `neg` with several steps, in its assert part or in its trigger."""
    while True:
        names, beings = iter(range(1000)), ["b"] * (random.random() < 0.5)
        initial = "; ".join(["r: Robot", *(f"{b}: Being" for b in beings)])
        first, later = _steps(random, beings, 0, names)
        rest = _steps(random, later, 1, names)[0]
        ban = f"neg {{ {first}; {rest} }}" if later != beings or random.random() < 0.7 else f"neg {{ {rest} }}"
        parts = random.choice(
            [
                f"assert {{ {ban} }}",
                f"trigger {{ A -> B: seen(_) }}; assert {random.choice(['', 'within 3 s'])} {{ {ban} }}",
                f"trigger {{ A -> B: seen(_); {ban}; A -> B: alert(_) }}; assert within 1 s {{ B -> A: stop() }}",
            ]
        )
        text = f"scenario S {{ initial {{ {initial} }}; {parts} }}"
        try:
            return home(text) and text
        except InputError:
            continue
