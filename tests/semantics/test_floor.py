"""A map's geometry, against the literal union of its cells' squares."""

import math
import pickle
from itertools import pairwise
from random import Random

import networkx
import numpy
import pytest
import shapely
from shapely import affinity

from situate.semantics import footprint as plane
from situate.semantics.floor import Floor, floor_of
from situate.semantics.footprint import Disc, Rectangle
from situate.semantics.lattice import Regions
from tests.semantics.maps import drawn, map_of

ORIGIN, CELL = (3.0, -2.0, 0.6), 0.1


def squares(mask):
    rows, columns = numpy.nonzero(mask)
    upright = shapely.union_all(shapely.box(columns, rows, columns + 1, rows + 1))
    cos, sin = CELL * math.cos(ORIGIN[2]), CELL * math.sin(ORIGIN[2])
    return affinity.affine_transform(upright, [cos, -sin, sin, cos, *ORIGIN[:2]])


@pytest.fixture(scope="module")
def ragged():
    """The floor, its walls and its free cells."""
    cells = numpy.random.default_rng(1).choice(3, (40, 60), p=(0.96, 0.03, 0.01))
    cells[8:40, 20:22] = cells[0:30, 40] = 1
    return Floor(map_of(cells, CELL, ORIGIN)), squares(cells == 1), squares(cells == 0)


def points(floor, count, seed=0):
    random = Random(seed)
    return [floor.walls.frame.to_world(random.uniform(-3, 63), random.uniform(-3, 43)) for _ in range(count)]


def test_the_boxes_cover_just_the_occupied_cells(ragged):
    floor, walls, _ = ragged
    boxes = [plane.figure(box) for box in floor.walls.boxes]
    assert sum(box.area for box in boxes) == pytest.approx(walls.area)
    assert shapely.union_all(boxes).symmetric_difference(walls).area < 1e-9
    assert len(boxes) < floor.walls.mask.sum() - 80


def test_gaps_and_free_places_are_exact(ragged):
    floor, walls, free = ragged
    for index, (x, y) in enumerate(points(floor, 150)):
        box = Rectangle(x, y, math.cos(index), math.sin(index), 0.2, 0.08)
        wedge = plane.outline_at(((-0.1, -0.1), (0.2, 0.0), (-0.1, 0.1)), x, y, index)
        for figure in box, wedge:
            assert floor.walls.gap(figure) == pytest.approx(walls.distance(plane.figure(figure)), abs=1e-9)
            assert floor.is_free(figure) == free.covers(plane.figure(figure))
        disc, centre = Disc(x, y, 0.12), shapely.Point(x, y)
        assert floor.walls.gap(disc) == pytest.approx(max(walls.distance(centre) - 0.12, 0), abs=1e-9)
        assert floor.is_free(disc) == (free.covers(centre) and free.boundary.distance(centre) >= 0.12)
        near = [edge for edge in floor.walls.edges if plane.gap(disc, plane.line(*edge)) <= 0.1]
        assert floor.walls_within(disc, 0.1) == near


def test_sight_and_rays_end_at_the_first_occupied_cell(ragged):
    floor, walls, _ = ragged
    for start, end in pairwise(points(floor, 150)):
        assert floor.hides(start, end) == floor.walls.blocks(start, end)
        assert floor.walls.blocks(start, end) == walls.intersects(shapely.LineString([start, end]))
    angles = numpy.linspace(-4, 4, 25)
    for x, y in points(floor, 8):
        for angle, found in zip(angles, floor.walls.cast(x, y, angles, 3.0), strict=True):
            hit = walls.intersection(shapely.LineString([(x, y), (x + 3 * math.cos(angle), y + 3 * math.sin(angle))]))
            assert found == (math.inf if hit.is_empty else pytest.approx(hit.distance(shapely.Point(x, y))))


def test_nothing_is_seen_between_two_cells_that_meet_at_a_corner():
    assert floor_of(drawn("#. .#", 1.0)).walls.blocks((0.5, 0.5), (1.5, 1.5))


def test_a_way_keeps_its_radius_and_is_found_wherever_there_is_room_to_spare(ragged):
    floor, _, free = ragged
    crate = Rectangle(*floor.walls.frame.to_world(30, 20), 1.0, 0.0, 0.5, 0.2)
    ground = free.difference(plane.figure(crate))
    roomy, tight = (shapely.get_parts(ground.buffer(-radius)) for radius in (0.13, 0.099))
    ends = [point for point in points(floor, 120) if shapely.contains_xy(roomy, *point).any()]
    found = 0
    for start, goal in pairwise(ends):
        way = floor.way(start, goal, 0.1, (crate,))
        surely, perhaps = (shapely.covers(parts, shapely.MultiPoint([start, goal])).any() for parts in (roomy, tight))
        assert surely <= (way is not None) <= perhaps
        assert floor.leads_to(start, Disc(*goal, 0.0), 0.1, 0.0, (crate,)) == (way is not None)
        if way:
            found += len(way) > 2
            assert way[-1] == goal
            assert ground.boundary.distance(shapely.LineString([start, *way])) > 0.099
    assert found > 10


@pytest.mark.parametrize(("radius", "passes"), [(0.49, True), (0.5, True), (0.51, False)])
def test_a_door_of_coarse_cells_lets_through_what_is_no_wider(radius, passes):
    floor = floor_of(drawn("....#.... ....#.... ......... ......... ....#....", 0.5))
    assert (floor.way((0.7, 1.8), (3.7, 1.8), radius) is not None) == passes


def test_a_long_way_is_about_the_shortest():
    cells = numpy.zeros((200, 400))
    cells[:150, 200] = 1
    way = floor_of(map_of(cells, 0.05)).way((1.0, 1.0), (19.0, 1.0), 0.2)
    assert sum(math.dist(*leg) for leg in pairwise([(1.0, 1.0), *way])) < 1.03 * 2 * math.hypot(9, 6.7)


def test_regions_are_the_connected_components():
    grid = numpy.pad(numpy.random.default_rng(2).random((30, 30)) < 0.6, 1)
    graph = networkx.grid_2d_graph(32, 32).subgraph(map(tuple, numpy.argwhere(grid).tolist()))
    numbers = Regions(grid).of(numpy.arange(grid.size)).reshape(grid.shape)
    found = {frozenset(map(tuple, numpy.argwhere(numbers == one).tolist())) for one in set(numbers[grid])}
    assert found == set(map(frozenset, networkx.connected_components(graph)))
    assert (numbers[~grid] == -1).all()


def test_a_map_is_small_when_pickled_and_keeps_its_geometry():
    map = map_of(numpy.eye(300), 0.05)
    packed = pickle.dumps(map)
    assert len(packed) < len(map.cells) / 20
    assert floor_of(pickle.loads(packed)) is floor_of(map)
