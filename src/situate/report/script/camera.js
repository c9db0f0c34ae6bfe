// Which part of the world a plan shows.

const LEAST_METRES = 2;
const ZOOM_LIMITS = [1e-3, 5000]; // pixels a metre

export function boundsAround(points) {
  const bounds = { west: Infinity, south: Infinity, east: -Infinity, north: -Infinity };
  for (const [x, y] of points) {
    bounds.west = Math.min(bounds.west, x);
    bounds.east = Math.max(bounds.east, x);
    bounds.south = Math.min(bounds.south, y);
    bounds.north = Math.max(bounds.north, y);
  }
  return points.length > 0 ? bounds : { west: 0, south: 0, east: 0, north: 0 };
}

export const extentOf = ({ west, south, east, north }) => Math.max(east - west, north - south, LEAST_METRES);

export function grown({ west, south, east, north }, by) {
  return { west: west - by, south: south - by, east: east + by, north: north + by };
}

export class Camera {
  x = 0;
  y = 0;
  scale = 1; // pixels a metre
  width = 0;
  height = 0;

  fit({ west, south, east, north }) {
    const margin = 44; // pixels, for the labels
    [this.x, this.y] = [(west + east) / 2, (south + north) / 2];
    const across = (this.width - margin) / Math.max(east - west, LEAST_METRES);
    const down = (this.height - margin) / Math.max(north - south, LEAST_METRES);
    this.scale = Math.max(ZOOM_LIMITS[0], Math.min(across, down));
  }

  /** The point under this pixel stays where it is. */
  zoom(factor, [left, top] = [this.width / 2, this.height / 2]) {
    this.pan(this.width / 2 - left, this.height / 2 - top);
    this.scale = Math.min(Math.max(this.scale * factor, ZOOM_LIMITS[0]), ZOOM_LIMITS[1]);
    this.pan(left - this.width / 2, top - this.height / 2);
  }

  pan(right, down) {
    this.x -= right / this.scale;
    this.y += down / this.scale;
  }

  /** From the world's metres to pixels, where y points down. */
  onto(x, y) {
    return [this.width / 2 + (x - this.x) * this.scale, this.height / 2 - (y - this.y) * this.scale];
  }
}
