"""The robot's own copy of the map, and the planning of routes on it.

A route is the cheapest way over a grid, on which a cell costs more the nearer it is to a wall or an obstacle. The cost
to the goal is spread along whole rows and columns at once, until it no longer falls. That takes about as many rounds as
the longest way has bends. The route then leads down these costs.
"""

import math

import numpy as np
from PIL import Image
from ruamel.yaml import YAML

CELL = 0.1  # metres, roughly: a cell of the planning grid is a whole number of pixels
TIGHT = 0.35  # metres from the robot's centre to anything: no route has less, unless it starts with less
ROOMY = 0.6  # a route has this much wherever it can
OBSTRUCTED = 30  # times its usual cost, for a cell that an obstacle leaves too little room
WALLED = 1e6  # the cost of one that a wall leaves too little room; that of a roomy one is 1


class Floor:
    """Points are complex numbers, x + yj, in the frame of the site."""

    def __init__(self, path):
        settings = YAML(typ="safe").load(path)
        shades = np.asarray(Image.open(path.parent / settings["image"]).convert("L"))[::-1] / 255
        occupancy = shades if settings["negate"] else 1 - shades
        resolution = settings["resolution"]
        stride = max(1, round(CELL / resolution))
        x, y, yaw = settings["origin"]
        self.cell = resolution * stride
        self.east = np.exp(1j * yaw) * self.cell  # from one column to the next
        self.first = complex(x, y) + np.exp(1j * yaw) * resolution * (0.5 + 0.5j)  # the centre of the first cell
        self.room = room_around(occupancy >= settings["free_thresh"], resolution)[::stride, ::stride]
        rows, columns = np.indices(self.room.shape)
        self.centres = self.first + self.east * (columns + 1j * rows)

    def cells(self, points):
        """The rows and the columns of the points."""
        places = (points - self.first) / self.east
        rows, columns = self.room.shape
        return np.rint(places.imag).astype(int).clip(0, rows - 1), np.rint(places.real).astype(int).clip(0, columns - 1)

    def unmapped(self, points):
        """Those of the points that no wall accounts for."""
        return points[self.room[self.cells(points)] > 1.5 * self.cell]

    def route(self, start, goal, reach, obstacles):
        """Points a cell apart that lead to the goal or, if that is taken, to within `reach` of it.

        Where there is no way round the obstacles, the route leads through them, since they may yet leave. Where the
        walls leave no way, it is empty.
        """
        room = self.room_among(obstacles)
        here = self.cells(start)
        costs = 1 + 40 * (ROOMY - room)
        # A robot that is already too near to something may leave, as long as it gets no nearer.
        may_leave = (abs(self.centres - start) < TIGHT) & (room >= room[here])
        costs[(room < TIGHT) & ~may_leave] *= OBSTRUCTED
        costs[(self.room < TIGHT) & ~may_leave] = WALLED
        off_goal = abs(self.centres - goal)
        to_go = spread(np.where(off_goal <= reach, costs + 10 * off_goal / self.cell, WALLED), costs)
        if to_go[here] >= WALLED:
            return np.empty(0, complex)
        return self.centres[descend(to_go, here)]

    def room_among(self, obstacles):
        room = self.room.copy()
        span = math.ceil(ROOMY / self.cell)
        for point, row, column in zip(obstacles, *self.cells(obstacles), strict=True):
            around = np.s_[max(row - span, 0) : row + span + 1, max(column - span, 0) : column + span + 1]
            room[around] = np.minimum(room[around], abs(self.centres[around] - point))
        return room


def room_around(walls, resolution):
    """For each pixel, the metres to the nearest wall, up to ROOMY."""
    span = math.ceil(ROOMY / resolution) + 1
    rows, columns = walls.shape
    squares = np.pad(np.where(walls, 0, span**2).astype(np.int32), span)  # beyond the map, all is wall
    shifts = range(-span, span + 1)
    along_rows = np.min([squares[:, span + by : span + by + columns] + by**2 for by in shifts], axis=0)
    squares = np.min([along_rows[span + by : span + by + rows] + by**2 for by in shifts], axis=0)
    return ((np.sqrt(squares) - 0.5) * resolution).clip(0, ROOMY)


def spread(to_go, costs):
    """Lowers each cell's cost to go to that of a neighbour plus its own cost, until none falls."""
    views = [lambda grid: grid, lambda grid: grid[::-1], lambda grid: grid.T, lambda grid: grid.T[::-1]]
    sums = [view(costs).cumsum(axis=0) for view in views]
    while True:
        before = to_go.sum()
        for view, summed in zip(views, sums, strict=True):
            view(to_go)[:] = np.minimum(view(to_go), summed + np.minimum.accumulate(view(to_go) - summed))
        if to_go.sum() > before - 0.01:
            return to_go


def descend(to_go, cell):
    """The rows and the columns of the cells that lead from this one down to the least cost."""
    padded = np.pad(to_go, 1, constant_values=np.inf)
    row, column = int(cell[0]), int(cell[1])
    way = [(row, column)]
    while True:
        down, across = divmod(int(padded[row : row + 3, column : column + 3].argmin()), 3)
        if padded[row + down, column + across] >= to_go[row, column]:
            return tuple(np.transpose(way))
        row, column = row + down - 1, column + across - 1
        way.append((row, column))
