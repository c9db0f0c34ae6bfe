"""Mirrors the world in ir-sim's own objects, and asks its robot's `rvo` behaviour for a command. It decides nothing.

That behaviour reads no lidar. In ir-sim it is told each object's place and outline, and so it is here.
"""

from irsim.world.object_factory import ObjectFactory

RADIUS = 0.25


def outline(name, args):
    """The `shape` of an ir-sim world file, for the object of a perceived message."""
    if name == "postSeen":
        return {"name": "circle", "radius": args["width"] / 2}
    if name == "crateSeen":
        return {"name": "rectangle", "length": args["length"], "width": args["width"]}
    x, y = args["length"] / 2, args["width"] / 2
    return {"name": "linestring", "vertices": [[-x, -y], [x, -y], [x, y], [-x, y], [-x, -y]]}


class Controller:
    def __init__(self):
        self.factory = ObjectFactory()
        self.robot = self.factory.create_robot(
            kinematics={"name": "diff"}, shape={"name": "circle", "radius": RADIUS}, behavior={"name": "rvo"}
        )
        self.has_goal = False
        self.objects = {}  # by what was perceived of each, since they are dear to make

    def step(self, observation):
        around = []
        for message in observation["messages"]:
            if message["name"] == "goTo":
                self.robot.set_goal([message["args"]["x"], message["args"]["y"], 0])
                self.has_goal = True
            else:
                around.append(self.mirror(message["name"], message["args"]))
        if not self.has_goal:
            return {"command": {"speed": 0, "turn": 0}}

        sensors = observation["sensors"]
        self.robot.set_state([sensors["pose"]["x"], sensors["pose"]["y"], sensors["pose"]["heading"]])
        self.robot.set_velocity([sensors["speed"], sensors["turn"]])
        wish = self.robot.obj_behavior.gen_vel(self.robot, around)
        speed, turn = wish.clip(*self.robot.get_vel_range())[:, 0]  # as in ir-sim's own step
        return {"command": {"speed": speed, "turn": turn}}

    def mirror(self, name, args):
        key = name, *args.values()
        if key not in self.objects:
            state = [args["x"], args["y"], args.get("heading", 0)]
            self.objects[key] = self.factory.create_obstacle(shape=outline(name, args), state=state)
        return self.objects[key]
