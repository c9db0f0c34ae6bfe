"""The home domain with several driven robots, and with an assumption."""

from msgspec.structs import replace

from situate.model import trace as t
from situate.oracle.judge import judge
from tests.oracle.home import home, records

TWO = "0 +r Robot x=0 y=0 speed=0; 0 +q Robot x=5 y=0 speed=0; 0 +h Human x=1 y=0"


def with_faults(text):
    """Like `records`. A message with `as=sent` or `as=delivered` is that record, `left=1` has been sent at 1 s, and
    `lost=true` is dropped."""
    for line in text.split(";"):
        for record in records(line):
            options = dict(word.split("=") for word in line.split() if "=" in word)
            if isinstance(record, t.Message) and "as" in options:
                kind = {"sent": t.Sent, "delivered": t.Delivered}[options["as"]]
                record = kind(record.t, record.name, record.args, record.sender, record.receiver)
            elif isinstance(record, t.Message):
                sent = float(options["left"]) if "left" in options else None
                record = replace(record, sent=sent, lost="lost" in options)
            yield record


def judged(scn, trace, start=TWO, driven=("r", "q"), **header):
    opening = t.Header(version=1, driven=driven, **header)
    return judge(home(f"subject Robot\n{scn}"), [opening, *with_faults(f"{start}; {trace}")])


def outcome(*arguments, **options):
    """For the one requirement: `verdict passed failed open`."""
    (one,) = judged(*arguments, **options).requirements.values()
    return f"{one.verdict} {one.passed} {one.failed} {one.open}"
