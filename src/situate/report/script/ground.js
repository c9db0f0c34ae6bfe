// Draws what lies under a run: the site's map, and roads with their lanes and priority.
// `near` turns a point of the world into one of the drawing, whose numbers are small enough for a browser.

import { shape } from "./dom.js";
import { unpack } from "./folder.js";
import { corners } from "./run.js";

const FREE = 0;
export const OCCUPIED = 1;
const UNKNOWN = 2;
const OPACITY = { [FREE]: 0, [OCCUPIED]: 255, [UNKNOWN]: 45 };
const GREY = [123, 134, 150]; // it suits both themes

let loaded = null;

/** The site's map, with its cells and its picture, and the site's roads. Either may be null. */
export function siteGround() {
  loaded ??= unpack("ground").then(({ map, roads }) => ({ map: map && unfolded(map), roads }));
  return loaded;
}

function unfolded(map) {
  const cells = new Uint8Array(map.columns * map.rows);
  let start = 0;
  for (const [index, count] of map.counts.entries()) {
    cells.fill(map.kinds[index], start, start + count);
    start += count;
  }
  const image = new ImageData(map.columns, map.rows);
  const known = { left: Infinity, right: 0, bottom: Infinity, top: 0 };
  cells.forEach((kind, index) => {
    image.data.set(GREY, 4 * index);
    image.data[4 * index + 3] = OPACITY[kind];
    if (kind === UNKNOWN) return;
    const [column, row] = [index % map.columns, Math.floor(index / map.columns)];
    known.left = Math.min(known.left, column);
    known.right = Math.max(known.right, column + 1);
    known.bottom = Math.min(known.bottom, row);
    known.top = row + 1;
  });
  const canvas = Object.assign(document.createElement("canvas"), { width: map.columns, height: map.rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return { ...map, cells, picture: canvas.toDataURL(), corners: known.top ? cornersOf(known, map) : [] };
}

function cornersOf({ left, right, bottom, top }, { origin: [x, y, heading], resolution }) {
  const points = [left, right].flatMap((column) => [bottom, top].map((row) => [column * resolution, row * resolution]));
  return corners({ x, y, heading, look: { points } });
}

export const degrees = (radians) => (radians * 180) / Math.PI;
export const pointsText = (points) => points.map(([x, y]) => `${x.toFixed(3)},${y.toFixed(3)}`).join(" ");

export function mapDrawing({ origin, resolution, columns, rows, picture }, near) {
  const transform = `translate(${near(origin)}) rotate(${degrees(origin[2])}) scale(${resolution})`;
  return shape("image", { class: "map", href: picture, width: columns, height: rows, transform });
}

/** The part of the roads that comes within these bounds. */
export function roadsWithin({ lanes, approaches }, { west, south, east, north }) {
  const isNear = (points) =>
    points.some(([x]) => x >= west) &&
    points.some(([x]) => x <= east) &&
    points.some(([, y]) => y >= south) &&
    points.some(([, y]) => y <= north);
  return {
    lanes: lanes.filter((lane) => isNear(lane.points)),
    approaches: approaches.filter(({ x, y }) => isNear([[x, y]])),
  };
}

/** Through a junction, a way that has priority is a solid line, and one that gives way is dashed. */
export function roadsDrawing({ lanes, approaches }, near) {
  const line = (lane, attributes) => shape("polyline", { points: pointsText(lane.points.map(near)), ...attributes });
  const kindOf = (lane) => ({ true: "gives-way", false: "has-priority" })[lane.gives_way] ?? "";
  const surfaces = lanes.map((lane) => line(lane, { "stroke-width": lane.width * 0.94 }));
  const middles = lanes.map((lane) => line(lane, { class: `lane ${kindOf(lane)}` }));
  const signs = approaches.map((approach) => {
    const givesWay = approach.gives_way_to.length > 0;
    const points = givesWay ? "-0.4,1.1 -0.4,-1.1 -2.6,0" : "-0.4,0 -1.5,1.1 -2.6,0 -1.5,-1.1";
    const transform = `translate(${near([approach.x, approach.y])}) rotate(${degrees(approach.heading)})`;
    const sign = { class: `sign ${givesWay ? "gives-way" : "has-priority"}`, points, transform };
    return shape("polygon", sign, shape("title", {}, priorityText(approach)));
  });
  return shape("g", { class: "roads" }, shape("g", { class: "surface" }, surfaces), middles, signs);
}

export function priorityText({ name, gives_way_to }) {
  return gives_way_to.length > 0 ? `${name} gives way to ${gives_way_to.join(", ")}` : `${name} has priority`;
}
