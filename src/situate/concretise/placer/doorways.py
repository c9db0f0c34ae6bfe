"""Puts a doorway without coordinates where it is of use: in a wall."""

from situate.concretise.placer.formula import Atom, Formula, ground
from situate.concretise.placer.layout import Body
from situate.concretise.placer.plan import Plan
from situate.model import expression as e


def doorway_wishes(plan: Plan) -> list[Formula]:
    """Each such doorway lies in a wall of every rectangular room that it must touch, or else of some room."""
    bodies = plan.layout.bodies.values()
    rooms = [body for body in bodies if body.shape.walled and not body.shape.points]
    wishes = []
    for door in (body for body in bodies if body.shape.doorway and rooms and not plan.pinned(body)):
        touched = [body for c in plan.touching[door] if _touches(c.formula) for body in c.bodies if body in rooms]
        sides = [_in_wall(door, room) for room in touched or rooms]
        wishes.append(ground(e.all_of(sides) if touched else e.any_of(sides), plan.layout.world))
    return wishes


def _touches(formula: Formula) -> bool:
    match formula.comparison if isinstance(formula, Atom) else None:
        case e.Compare("==" | "<=" | "<", e.Measure("gap"), e.Constant()):
            return True
    return False


def _in_wall(door: Body, room: Body) -> e.Expression:
    def half(size: str) -> e.Expression:
        return e.Arithmetic("*", (e.Read(room.id, size), e.Constant(0.5)))

    walls = []
    ahead, lateral = (e.Measure(name, (room.id, door.id)) for name in ("ahead", "lateral"))
    for across, depth, along, length in (ahead, "length", lateral, "width"), (lateral, "width", ahead, "length"):
        end = e.Arithmetic("-", (half(length), e.Constant(door.greatest_radius)))
        between = e.Compare("<=", along, end), e.Compare(">=", along, e.Arithmetic("neg", (end,)))
        for side in half(depth), e.Arithmetic("neg", (half(depth),)):
            walls.append(e.And((e.Compare("==", across, side), *between)))
    return e.any_of(walls)
