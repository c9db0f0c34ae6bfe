import pytest

from situate.oracle.spelling import attributes_meant_by, meant_by


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("/robot/Open_Door_A", "openDoorA"),
        ("SPRYA", "spray"),
        ("apray", "spray"),
        ("ctu", "cut"),
        ("gripperOf", "gripperOff"),
        ("emergncyStp", "emergencyStop"),
        ("opnDoorA", "openDoorA"),
    ],
)
def test_a_slip_of_the_hand_is_a_misspelling(written, name):
    assert meant_by(written, [name, "other"]) == [name]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("gripperOff", "gripperOn"),
        ("decelerate", "accelerate"),
        ("minVelocity", "maxVelocity"),
        ("doorUnlocked", "doorLocked"),
        ("openDoorB", "openDoorA"),
        ("accel_y", "accel_x"),
        ("motor2", "motor1"),
        ("cat", "cut"),
    ],
)
def test_a_name_that_differs_on_purpose_is_another_name(written, name):
    assert meant_by(written, [name]) == []


def test_an_attribute_with_another_first_letter_is_another_attribute():
    known = ["height", "heading", "x"]
    assert attributes_meant_by("weight", known) == attributes_meant_by("reading", known) == []
    assert attributes_meant_by("heigth", known) == attributes_meant_by("Height", known) == ["height"]
    assert attributes_meant_by("X", known) == ["x"]
