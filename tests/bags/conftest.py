"""One campaign of varied runs, each saved as a bag, and a way to rewrite a bag with its makers' library."""

import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

import situate
from tests.benches import PYTHON, controller, project_with

MODEL = """
message crash()
property Slow assuming Apart for { c: Cart }: always c.speed <= 0.6 m/s
scenario Beeps { trigger { P -> SUT: go() }\n assert within 0.3 s { SUT -> A: beep() } }
assume Apart for { g: Guest }: always g.y <= 2 m
base for 1 s { hall: Hall; cart: Cart; hall at (0 m, 0 m, 0 deg); cart at (0 m, 0 m, 0 deg) }
mission Ahead for 5 s { at 0.2 s: send go(); done when cart.x > 0.3 m }

test Plain {
  guest: Guest; guest at (2 m, 0 m, 0 deg); crate: Crate; crate at (0 m, 2 m, 0 deg)
  at 0.2 s: send go(); at 0.5 s: disappear guest
}
test Faulty {
  at 0 s: drop beep; at 0.2 s: send go()
  at 0.3 s: freeze sensor lidar for 0.3 s; at 0.7 s: drop sensor lidar for 0.2 s; at 0.7 s: drop sensor pose for 0.2 s
}
test Racing { at 0.1 s: send go(); at 0.3 s: send go() }
test Two { other: Cart; other at (2 m, 1 m, 180 deg); drive other; at 0.2 s: send go() }
test Errand { Ahead }
test Excused { guest: Guest; guest at (2 m, 2.5 m, 0 deg); at 0.2 s: send go() }
test Crashing { at 0.2 s: send go(); at 0.6 s: send crash() }
test Missed { guest: Guest; guest at (3 m, 2 m, 0 deg); at 0.2 s: send go(); when cart.x > 4 m: disappear guest }
test Loaded { crate: Crate; crate at (0.8 m, 0 m, 0 deg); at 0 s: attach crate to cart; at 0.2 s: send go() }
"""

STEP = """
names = [message["name"] for message in messages]
if "crash" in names:
    os._exit(7)
self.calls = getattr(self, "calls", 0) + names.count("go")
return {"command": {"speed": 0.5 * max(1, self.calls), "turn": 0.2}, "actions": [{"name": "beep"}] * ("go" in names)}
"""

SETTINGS = PYTHON + 'files = []\n[generate]\nstrategies = ["written"]\n[simulation]\nbags = "all"\n'


class Campaign:
    def __init__(self, folder):
        self.project, self.out = project_with(folder, controller(STEP), MODEL, SETTINGS), folder / "out"
        results = situate.run_project(self.project, out=self.out, jobs=1, shrink=False)
        self.runs = {trace.names[0]: trace for trace in results.traces}

    def bag(self, test):
        return (self.out / self.runs[test].path).with_name("run.mcap")

    def judged(self, bag):
        return situate.evaluate_traces(self.project, bag)


@pytest.fixture(scope="package")
def campaign(tmp_path_factory):
    return Campaign(tmp_path_factory.mktemp("bags"))


@pytest.fixture
def rewritten(tmp_path):
    """Copies bags into one, as a tool does. `edit` gives a message's new data, or None to leave it out."""

    def rewritten(*bags, edit=lambda topic, time, data: data):
        target = tmp_path / "rewritten.mcap"
        with target.open("wb") as file:
            writer, channels = Writer(file, compression=CompressionType.LZ4), {}
            writer.start(profile="ros2")
            for bag in bags:
                with bag.open("rb") as source:
                    messages = list(make_reader(source).iter_messages())
                for schema, channel, message in messages:
                    data = edit(channel.topic, message.log_time / 1e9, message.data)
                    if data is not None:
                        if channel.topic not in channels:
                            type = writer.register_schema(schema.name, schema.encoding, schema.data)
                            channels[channel.topic] = writer.register_channel(channel.topic, "cdr", type)
                        writer.add_message(channels[channel.topic], message.log_time, data, message.publish_time)
            writer.finish()
        return target

    return rewritten
