"""A MuJoCo project with rare collisions, on which the optimiser was not chosen."""

from tests.benches import PYTHON, controller, project_with

MODEL = """
base for 4 s { cart: Cart; cart at (0 m, 0 m, 0 deg) }

test Corner "A crate stands somewhere, at any angle" {
  crate: Crate
  1.5 m <= crate.x <= 6 m; -4 m <= crate.y <= 4 m
}

test Crossing "A guest walks across" {
  guest: Guest
  1 m <= guest.x <= 8 m; -6 m <= guest.y <= -2 m; 30 deg <= guest.heading <= 150 deg
  0.3 m/s <= guest.speed <= 1.2 m/s
}

test Oncoming "A guest comes the other way, past a crate" {
  crate: Crate; guest: Guest
  2 m <= crate.x <= 5 m; 1.2 m <= crate.y <= 3 m
  5 m <= guest.x <= 10 m; -4 m <= guest.y <= 0.5 m; 135 deg <= guest.heading <= 180 deg
  0.3 m/s <= guest.speed <= 1.2 m/s
}

# The same on more ground, which makes the collisions rarer.
test WideCorner { crate: Crate; 1.5 m <= crate.x <= 8 m; -8 m <= crate.y <= 8 m }

test WideCrossing {
  guest: Guest
  1 m <= guest.x <= 12 m; -10 m <= guest.y <= -2 m; 30 deg <= guest.heading <= 150 deg
  0.3 m/s <= guest.speed <= 1.2 m/s
}

test WideOncoming {
  crate: Crate; guest: Guest
  2 m <= crate.x <= 5 m; 1.2 m <= crate.y <= 3 m
  5 m <= guest.x <= 14 m; -8 m <= guest.y <= 0.5 m; 135 deg <= guest.heading <= 180 deg
  0.3 m/s <= guest.speed <= 1.2 m/s
}

property ClearOfCrates for { c: Cart; k: Crate }: always gap(c, k) > 0.02 m
property ClearOfGuests for { c: Cart; g: Guest }: always gap(c, g) > 0.02 m
"""

# It looks only straight ahead.
DRIVES = "return {'command': {'speed': 0.8 * (sensors['lidar'][0] > 0.7)}}"


def depot(folder):
    return project_with(
        folder, controller(DRIVES), MODEL, f'{PYTHON}files = []\n[generate]\nstrategies = ["written"]\n'
    )
