// One or two runs from above, on their map or roads.

import { boundsAround, Camera, extentOf, grown } from "./camera.js";
import { button, fill, make, setAttributes, shape } from "./dom.js";
import { Figures } from "./figures.js";
import { mapDrawing, priorityText, roadsDrawing, roadsWithin } from "./ground.js";
import { corners, reachOf } from "./run.js";

const CLOSE_UP = 3; // it starts with the action alone if the whole site is so many times as wide
const ROBOT_PIXELS = { least: 5, followed: 13 }; // from the subject's centre to its rim
const ROADS_AROUND = 300; // metres
const MOST_SIGNS_NAMED = 8;

export class Plan {
  constructor(player, ground) {
    this.player = player;
    const { runs } = player;
    const origin = runs.flatMap((run) => run.tracks).find((track) => track.path().some(({ pose }) => pose));
    this.origin = origin?.path().find(({ pose }) => pose).pose ?? { x: 0, y: 0 };
    const near = ([x, y]) => [x - this.origin.x, y - this.origin.y];
    const choose = (id) => player.chooseObject(id);
    this.layers = runs.map((run, index) => new Figures(run, player.sideOf(index), ground.map, near, choose));
    this.whole = boundsAround([...this.extents(() => true), ...(ground.map?.corners ?? [])]);
    const roads = runs[0].roads ?? (ground.roads && roadsWithin(ground.roads, grown(this.whole, ROADS_AROUND)));
    this.signs = roads && roads.approaches.length <= MOST_SIGNS_NAMED ? roads.approaches : [];

    const under = [ground.map && mapDrawing(ground.map, near), roads && roadsDrawing(roads, near)];
    this.world = shape("g", {}, under, this.layers.map((layer) => layer.element).reverse());
    this.overlay = shape("g", { class: "overlay" });
    this.picture = shape("svg", { role: "img", "aria-label": "The run from above" }, this.world, this.overlay);
    this.camera = new Camera();
    this.element = make("div", { className: "plan" }, this.picture, this.tools());
    this.listen();
  }

  /** The points that the objects of this kind ever reach. */
  extents(isWanted) {
    const points = [];
    for (const figure of this.layers.flatMap((layer) => layer.figures).filter(isWanted)) {
      for (const { pose } of figure.path.filter(({ pose }) => pose)) {
        const { radius } = pose.look;
        points.push([pose.x - radius, pose.y - radius], [pose.x + radius, pose.y + radius], ...corners(pose));
      }
    }
    return points;
  }

  tools() {
    const box = (checked) => make("input", { type: "checkbox", checked, onchange: () => this.show() });
    [this.follows, this.hasLidar] = [box(false), box(true)];
    const zoom = (factor) => () => this.move(() => this.camera.zoom(factor));
    const hasLidars = this.player.runs.some((run) => run.tracks.some((track) => track.lidar));
    const title = "Worked out from the trace, before any sensor fault";
    return make(
      "div",
      { className: "tools" },
      hasLidars && make("label", { title }, this.hasLidar, "Lidar"),
      this.player.runs[0].subject && make("label", {}, this.follows, "Follow"),
      button("+", zoom(1.5), { ariaLabel: "Zoom in" }),
      button("−", zoom(1 / 1.5), { ariaLabel: "Zoom out" }),
      button("All", () => this.move(() => this.camera.fit(this.whole), true), { title: "Show the whole scene" }),
    );
  }

  listen() {
    const { picture, camera } = this;
    new ResizeObserver(([{ contentRect }]) => {
      if (!contentRect.width) return;
      Object.assign(camera, { width: contentRect.width, height: contentRect.height });
      if (!this.wasMoved) this.frameAction();
      this.show();
    }).observe(this.element);
    picture.addEventListener("pointermove", (event) => {
      if (event.buttons === 1) this.move(() => camera.pan(event.movementX, event.movementY), true);
    });
    const onWheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // the wheel alone scrolls the page
      event.preventDefault();
      const { left, top } = picture.getBoundingClientRect();
      this.move(() => camera.zoom(event.deltaY < 0 ? 1.2 : 1 / 1.2, [event.clientX - left, event.clientY - top]));
    };
    picture.addEventListener("wheel", onWheel, { passive: false });
  }

  move(change, letsGo = false) {
    change();
    this.wasMoved = true;
    if (letsGo) this.follows.checked = false;
    this.show();
  }

  /** The whole scene, or the part in which the robots move. Where they would be specks, it follows the subject. */
  frameAction() {
    const moving = this.extents(({ track, whole }) => track.isDriven || (whole && track.isSolid));
    const ways = boundsAround(moving);
    const action = grown(ways, Math.max(2, extentOf(ways) / 5));
    const isCloseUp = moving.length > 0 && extentOf(this.whole) > CLOSE_UP * extentOf(action);
    this.camera.fit(isCloseUp ? action : this.whole);
    const look = this.player.runs[0].subject?.looks[0];
    const reach = look ? reachOf(look) : 0;
    const isSpeck = reach > 0 && reach * this.camera.scale < ROBOT_PIXELS.least * Math.max(1, Math.min(reach, 2));
    this.follows.checked = isSpeck;
    if (isSpeck) this.camera.scale = ROBOT_PIXELS.followed / reach;
  }

  show() {
    const { camera, player } = this;
    if (!camera.width) return;
    const [first] = player.runs;
    const followed = this.follows.checked && first.subject.pose(first.frameAt(player.time));
    if (followed) Object.assign(camera, { x: followed.x, y: followed.y });
    const place = camera.onto(this.origin.x, this.origin.y);
    setAttributes(this.world, { transform: `translate(${place}) scale(${camera.scale} ${-camera.scale})` });
    const marked = player.markedObjects();
    const present = this.layers.map((layer, index) => layer.show(player.time, marked, !index && this.hasLidar.checked));
    fill(this.overlay, this.spots(), this.labels(present, marked), this.scaleBar());
  }

  /** Where the chosen failure began, and where two runs part. */
  spots() {
    const { finding, parting } = this.player;
    const spot = (pose, kind, d, title) => {
      const transform = `translate(${this.camera.onto(pose.x, pose.y)})`;
      return shape("path", { class: `spot ${kind}`, d, transform }, shape("title", {}, title));
    };
    const failed = finding && placeOf(finding);
    return [
      failed && spot(failed, "failed", "M-5,-5L5,5M-5,5L5,-5", `${finding.requirement} is violated here`),
      parting?.pose && spot(parting.pose, "parting", "M0,-9L9,0L0,9L-9,0z", "The runs part here"),
    ];
  }

  /** The most important first. One that would cover another is left out. */
  labels(present, marked) {
    const wanted = present.flatMap((objects, index) => {
      const own = objects.filter(({ track }) => !index || track.isDriven);
      return own.map(({ track, pose }) => {
        const [x, y] = this.camera.onto(pose.x, pose.y);
        const ys = corners(pose).map(([, north]) => north - pose.y);
        const half = Math.max(3, Math.max(pose.look.radius, ...ys) * this.camera.scale);
        const isPair = present.length > 1 && track.isDriven;
        const text = isPair ? `${track.id} (${this.player.letterOf(index)})` : track.id;
        const kind = `${this.player.sideOf(index)} ${track.role} ${marked.has(track.id) ? "marked" : ""}`;
        const rank = [track.isDriven, marked.has(track.id), track.isSolid, true].indexOf(true);
        return { text, kind, rank, x, y: track.isDriven && !index ? y + half + 13 : y - half - 4 };
      });
    });
    for (const sign of this.signs) {
      const back = 12; // metres before the junction
      const [x, y] = this.camera.onto(sign.x - back * Math.cos(sign.heading), sign.y - back * Math.sin(sign.heading));
      wanted.push({ text: priorityText(sign), kind: "priority", rank: 2.5, x, y: y + 4, sign });
    }
    const placed = [];
    for (const label of wanted.sort((a, b) => a.rank - b.rank)) {
      if (label.sign) besideRoad(label, this.camera.scale);
      const covers = (other) =>
        Math.abs(other.y - label.y) < 12 && Math.abs(other.x - label.x) < 3.3 * (other.text.length + label.text.length);
      if (label.rank === 0 || !placed.some(covers)) placed.push(label);
    }
    return placed.map(({ text, kind, x, y }) => shape("text", { class: kind, x, y }, text));
  }

  scaleBar() {
    const { scale, height } = this.camera;
    const metres = 10 ** Math.floor(Math.log10(140 / scale));
    return [
      shape("path", { class: "scale", d: `M12,${height - 16}v4h${metres * scale}v-4` }),
      shape("text", { class: "scale", x: 18 + metres * scale, y: height - 10 }, `${metres} m`),
    ];
  }
}

/** Of the failure's robot, or else of its first object that has a place. */
function placeOf({ run, binding, t }) {
  const bound = Object.values(binding).map((id) => run.track(id));
  const tracks = [...bound.filter((track) => track?.isDriven), run.subject, ...bound];
  return tracks.map((track) => track?.pose(run.frameAt(t))).find(Boolean);
}

/** Moves a sign's words to the right of its lane. */
function besideRoad(label, scale) {
  const [east, south] = [Math.sin(label.sign.heading), Math.cos(label.sign.heading)];
  const halfWidth = 3.3 * label.text.length;
  label.x += east * (2.5 * scale + halfWidth) - south * halfWidth;
  label.y += south * (2.5 * scale + 8);
}
