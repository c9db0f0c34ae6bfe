// Draws one run's objects, walls, paths and lidars from above, in metres.

import { fill, setAttributes, shape } from "./dom.js";
import { degrees, pointsText } from "./ground.js";
import { scan } from "./lidar.js";
import { lastUpTo, reachOf } from "./run.js";

export class Figures {
  /** `near` is as in ground.js. `choose` is called with the id of an object that is clicked. */
  constructor(run, side, map, near, choose) {
    Object.assign(this, { run, map, near });
    this.walls = shape("path", { class: "walls" });
    this.figures = run.tracks.map((track) => this.figureOf(track, choose));
    const ordered = (isWanted) => this.figures.filter(({ track }) => isWanted(track)).map(({ body }) => body);
    this.element = shape(
      "g",
      { class: `figures ${side}` },
      ordered((track) => !track.isSolid && !track.isDriven),
      this.figures.map(({ lidar }) => lidar),
      this.walls,
      this.figures.flatMap(({ whole, past }) => [whole, past]),
      ordered((track) => track.isSolid && !track.isDriven),
      ordered((track) => track.isDriven),
    );
  }

  figureOf(track, choose) {
    const body = shape("g", { class: `body ${track.role}`, "data-id": track.id });
    body.addEventListener("click", () => choose(track.id));
    const figure = { track, body, look: null, path: track.path() };
    if (track.lidar) figure.lidar = shape("g", { class: `lidar ${track.role}` });
    if (figure.path.filter(({ pose }) => pose).length > 1) {
      // The way so far is the beginning of the whole path's text, so `ends` has where each frame's part of it ends.
      Object.assign(figure, { text: "", ends: [], frames: figure.path.map(({ frame }) => frame) });
      for (const [index, { pose }] of figure.path.entries()) {
        const verb = figure.path[index - 1]?.pose ? "L" : "M";
        if (pose) figure.text += verb + pointsText([this.near([pose.x, pose.y])]);
        figure.ends.push(figure.text.length);
      }
      figure.whole = shape("path", { class: `way ${track.role}`, d: figure.text });
      if (track.isDriven) figure.past = shape("path", { class: `way past ${track.role}` });
    }
    return figure;
  }

  /** `marked` has the ids of the objects that are to stand out. Returns those that are present, with their poses. */
  show(time, marked, hasLidar) {
    const frame = this.run.frameAt(time);
    const walls = this.run.wallsAt(frame);
    if (walls !== this.shownWalls) {
      this.walls.setAttribute("d", walls.map((wall) => `M${pointsText(wall.map(this.near))}`).join(""));
      this.shownWalls = walls;
    }
    const present = [];
    for (const figure of this.figures) {
      const { track, body, past, lidar } = figure;
      const pose = track.pose(frame);
      body.style.display = pose ? "" : "none";
      past?.setAttribute("d", figure.text.slice(0, figure.ends[lastUpTo(figure.frames, frame)] ?? 0));
      if (lidar) fill(lidar, hasLidar && this.scanDrawing(track, frame));
      if (!pose) continue;
      if (pose.look !== figure.look) fill(body, shape("title", {}, `${track.id}: ${track.type}`), outline(track, pose));
      figure.look = pose.look;
      const transform = `translate(${this.near([pose.x, pose.y])}) rotate(${degrees(pose.heading)})`;
      setAttributes(body, { transform });
      body.classList.toggle("marked", marked.has(track.id));
      present.push({ track, pose });
    }
    return present;
  }

  /** The area that it sees, and a dot where a ray meets something. */
  scanDrawing(robot, frame) {
    const found = scan(this.run, robot, frame, this.map);
    if (!found) return null;
    const { x, y, rays } = found;
    const end = ({ angle, range }) => this.near([x + range * Math.cos(angle), y + range * Math.sin(angle)]);
    const isFan = robot.lidar.rays * robot.lidar.spacing < 2 * Math.PI - 1e-6;
    const area = [...(isFan ? [this.near([x, y])] : []), ...rays.map(end)];
    const hits = rays.filter(({ range }) => range < robot.lidar.reach).map((ray) => `M${pointsText([end(ray)])}h0`);
    return [shape("polygon", { points: pointsText(area) }), shape("path", { d: hits.join("") })];
  }
}

function outline(track, { look }) {
  const kind = look.is_solid ? "solid" : track.isSolid ? "open" : "area";
  const reach = reachOf(look);
  if (reach === 0) return shape("path", { class: "dot", d: "M0,0h0" });
  const isDisc = look.points.length === 0;
  const size = isDisc ? { r: look.radius } : { points: pointsText(look.points) };
  const front = isDisc ? reach : Math.max(...look.points.map(([ahead]) => ahead));
  const parts = [shape(isDisc ? "circle" : "polygon", { class: kind, ...size })];
  if (look.is_directed) parts.push(shape("path", { d: `M0,0H${front}` }));
  const halfWidth = Math.max(0, ...look.points.map(([, left]) => left));
  for (let lane = 1; lane < Math.min(track.lanes, 100); lane++) {
    const left = halfWidth * ((2 * lane) / track.lanes - 1);
    parts.push(shape("path", { class: "divider", d: `M${-front},${left}H${front}` }));
  }
  return parts;
}
