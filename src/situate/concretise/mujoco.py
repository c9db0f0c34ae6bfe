"""The target `mujoco`: a planar world in which the subject is a differential drive."""

from situate.concretise.target import TEMPLATES, Target

_DRIVE = {
    "height": 0.1,
    "colour": [0.2, 0.4, 0.8],
    "max_speed": 1.0,
    "max_turn": 3.0,
    "acceleration": 2.0,
    "rays": 36,
    "range": 8.0,
}

TARGET = Target(
    templates=TEMPLATES / "mujoco",
    types={"solid": {"height": 0.8, "colour": [0.6, 0.6, 0.6]}, "drive": _DRIVE},
    default_type="solid",
    parameters={"timestep": 0.025},
    variables=lambda view: {"drive": _DRIVE | dict(view.subject.parameters if view.subject else {})},
)
