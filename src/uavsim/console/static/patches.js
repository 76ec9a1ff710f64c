// The scenery as flat shapes, for the view from above.
import { FLOOR_M, isImported, rows } from "/console/static/world.js";

const VEHICLE_HEIGHT_M = 0.4, TOP_VIEW_PX = 256;
export const rgb = (parts, shade = 1) => `rgb(${Array.from(parts, (part) => Math.round(255 * part * shade))})`;
const top = (face) => Math.max(face[2], face[5], face[8], face[11]);

export function outline(x, y, yaw, points) {
  const cos = Math.cos(yaw), sin = Math.sin(yaw);
  return points.map(([ahead, left]) => [x + ahead * cos - left * sin, y + ahead * sin + left * cos]);
}

export const corners = (x, y, yaw, l, w) => outline(x, y, yaw, [[l, w], [-l, w], [-l, -w], [l, -w]]);

// The track as flat patches, lowest first.
export function patchesOf({ faces, boxes }) {
  const patches = faces
    .filter((face) => !face[15])
    .map((face) => ({ z: top(face), points: [...rows(face.slice(0, 12), 3)], fill: rgb(face.slice(12, 15)) }));
  // From above, an imported wall is only a line. Those that a vehicle would meet go on top.
  for (const face of faces) {
    if (!isImported(face) || top(face) <= FLOOR_M || Math.min(face[2], face[5], face[8]) > VEHICLE_HEIGHT_M) continue;
    const [[x0, y0], [x1, y1], [x2, y2]] = rows(face, 3), sides = [x1 - x0, y1 - y0, x2 - x0, y2 - y0];
    const width_m = Math.abs(sides[0] * sides[3] - sides[1] * sides[2]) / Math.hypot(...sides), dark = rgb(face.slice(12, 15), 0.45);
    if (width_m < 0.01) patches.push({ z: Number.MAX_VALUE, points: [...rows(face.slice(0, 9), 3)], fill: dark, edge: dark });
  }
  for (const [x, y, yaw, l, w, , z, ...colour] of boxes) {
    patches.push({ z, points: corners(x, y, yaw, l, w), fill: rgb(colour), edge: rgb(colour, 0.6) });
  }
  for (const patch of patches) {
    const [xs, ys] = [0, 1].map((axis) => patch.points.map((point) => point[axis]));
    patch.bounds = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
    patch.width_m = Math.min(...[1, 2].map((at) => Math.hypot(xs[at] - xs[at - 1], ys[at] - ys[at - 1])));
  }
  return patches.sort((a, b) => a.z - b.z);
}

const topViews = new WeakMap();

// A square picture of a vehicle's faces, with its nose to the right, and half of its side in metres.
export function topViewOf(faces) {
  if (topViews.has(faces)) return topViews.get(faces);
  const cornersOf = (face) => [...rows(face.slice(0, 12), 3)], height = (face) => face[2] + face[5] + face[8] + face[11];
  const reach_m = faces.flatMap(cornersOf).reduce((most, [x, y]) => Math.max(most, Math.abs(x), Math.abs(y)), 0.001);
  const picture = Object.assign(document.createElement("canvas"), { width: TOP_VIEW_PX, height: TOP_VIEW_PX });
  const pen = picture.getContext("2d"), scale = TOP_VIEW_PX / 2 / reach_m;
  pen.setTransform(scale, 0, 0, -scale, TOP_VIEW_PX / 2, TOP_VIEW_PX / 2);
  Object.assign(pen, { lineWidth: 1 / scale, lineJoin: "bevel" });
  for (const face of faces.toSorted((a, b) => height(a) - height(b))) {
    pen.beginPath();
    for (const [x, y] of cornersOf(face)) pen.lineTo(x, y);
    pen.fillStyle = pen.strokeStyle = rgb(face.slice(12, 15));
    pen.fill();
    pen.stroke();
  }
  return topViews.set(faces, { picture, reach_m }).get(faces);
}
