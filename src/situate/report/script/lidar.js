// Works out what a robot's lidar met, from the trace's poses, the walls and the map. A trace holds no scans.

import { OCCUPIED } from "./ground.js";
import { corners, reachOf } from "./run.js";

const MOST_RAYS = 720; // of a finer lidar, only every so many are cast

/** The mount's place, and each ray's angle and range. Null if the robot has no lidar or no place. */
export function scan(run, robot, frame, map) {
  const [lidar, pose] = [robot.lidar, robot.pose(frame)];
  if (!lidar || !pose) return null;
  const [[x, y]] = corners({ ...pose, look: { points: [[lidar.x, lidar.y]] } });
  const { sides, discs } = obstacles(run, robot, frame, x, y);
  const rays = [];
  for (let index = 0; index < lidar.rays; index += Math.ceil(lidar.rays / MOST_RAYS)) {
    const angle = pose.heading + lidar.heading + lidar.first + index * lidar.spacing;
    const ray = { x, y, dx: Math.cos(angle), dy: Math.sin(angle) };
    let range = lidar.reach;
    for (const side of sides) range = Math.min(range, toSide(ray, side));
    for (const disc of discs) range = Math.min(range, toDisc(ray, disc));
    rays.push({ angle, range: map ? toMap(ray, map, range) : range });
  }
  return { x, y, rays };
}

/** The solids within reach that rise through the lidar's plane, but for the robot and its load. */
function obstacles(run, robot, frame, x, y) {
  const { z, reach } = robot.lidar;
  const [sides, discs] = [[...run.wallsAt(frame)], []];
  for (const track of run.tracks) {
    const pose = track.pose(frame);
    if (track === robot || !pose?.look.is_solid || track.value("carrier", frame) === robot.id) continue;
    const [underside, top] = pose.look.heights;
    if (z < underside || z > (top ?? Infinity)) continue;
    if (Math.hypot(pose.x - x, pose.y - y) > reach + reachOf(pose.look)) continue;
    const points = corners(pose);
    if (points.length === 0) discs.push(pose);
    for (const [index, point] of points.entries()) sides.push([points.at(index - 1), point]);
  }
  return { sides, discs };
}

function toSide({ x, y, dx, dy }, [[fromX, fromY], [toX, toY]]) {
  const [sideX, sideY] = [toX - fromX, toY - fromY];
  const cross = dx * sideY - dy * sideX;
  const range = ((fromX - x) * sideY - (fromY - y) * sideX) / cross;
  const share = ((fromX - x) * dy - (fromY - y) * dx) / cross;
  return range >= 0 && share >= 0 && share <= 1 ? range : Infinity;
}

function toDisc({ x, y, dx, dy }, disc) {
  const along = (disc.x - x) * dx + (disc.y - y) * dy;
  const across = (disc.x - x) * dy - (disc.y - y) * dx;
  const range = along - Math.sqrt(disc.look.radius ** 2 - across ** 2);
  return range >= 0 ? range : Infinity;
}

/** Walks from cell to cell along the ray, to the first that is occupied (Amanatides and Woo, 1987). */
function toMap(ray, { columns, rows, resolution, origin, cells }, reach) {
  const [cos, sin] = [Math.cos(origin[2]), Math.sin(origin[2])];
  const inCells = (east, north) => [(east * cos + north * sin) / resolution, (north * cos - east * sin) / resolution];
  const [x, y] = inCells(ray.x - origin[0], ray.y - origin[1]);
  const [dx, dy] = inCells(ray.dx, ray.dy);
  let [column, row, range] = [Math.floor(x), Math.floor(y), 0];
  while (range < reach) {
    const isOnMap = column >= 0 && column < columns && row >= 0 && row < rows;
    if (isOnMap && cells[row * columns + column] === OCCUPIED) return range;
    const toNextColumn = dx ? (column + (dx > 0 ? 1 : 0) - x) / dx : Infinity;
    const toNextRow = dy ? (row + (dy > 0 ? 1 : 0) - y) / dy : Infinity;
    if (toNextColumn < toNextRow) column += Math.sign(dx);
    else row += Math.sign(dy);
    range = Math.min(toNextColumn, toNextRow);
  }
  return reach;
}
