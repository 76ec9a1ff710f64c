// The scenery as three.js meshes. Light is baked into the colours, so drawing is cheap.
import { THREE } from "nicegui-scene";
import { isImported } from "/console/static/world.js";

const SUN = new THREE.Vector3(-0.48, -0.36, 0.8);
const PAINT_M = 0.01; // lower faces lie too close together for a depth buffer
const top = (face) => Math.max(face[2], face[5], face[8], face[11]);

export function meshOf(faces, options = {}) {
  const places = [], colours = [], normal = new THREE.Vector3();
  for (const face of faces) {
    const corners = [0, 3, 6, 9].map((at) => new THREE.Vector3(face[at], face[at + 1], face[at + 2]));
    THREE.Triangle.getNormal(corners[0], corners[1], corners[2], normal);
    const facing = 0.27 * normal.dot(SUN);
    // An imported triangle is seen from both sides, so its back follows its front.
    for (const [at, corner] of (isImported(face) ? [0, 1, 2, 0, 2, 1] : [0, 1, 2, 0, 2, 3]).entries()) {
      const light = face[15] ? 1 : 0.78 + (isImported(face) && at > 2 ? -facing : facing);
      places.push(...corners[corner]);
      colours.push(face[12] * light, face[13] * light, face[14] * light);
    }
  }
  const geometry = new THREE.BufferGeometry()
    .setAttribute("position", new THREE.Float32BufferAttribute(places, 3))
    .setAttribute("color", new THREE.Float32BufferAttribute(colours, 3));
  return new THREE.Mesh(geometry, new THREE.MeshBasicMaterial({ vertexColors: true, ...options }));
}

function boxFaces([x, y, yaw, l, w, bottom, height, ...rgb]) {
  const cos = Math.cos(yaw), sin = Math.sin(yaw);
  const feet = [[l, w], [-l, w], [-l, -w], [l, -w]].map(([a, b]) => [x + a * cos - b * sin, y + a * sin + b * cos]);
  const sides = feet.map((foot, index) => {
    const next = feet[(index + 1) % 4];
    return [...foot, bottom, ...next, bottom, ...next, height, ...foot, height, ...rgb];
  });
  return [...sides, [...feet.flatMap((foot) => [...foot, height]), ...rgb]];
}

// What stands still. `lamps` are the meshes of signals, each with a face that gives its cycle.
export function trackOf({ faces, boxes }) {
  const steady = faces.filter((face) => !face[15]);
  const paint = meshOf(steady.filter((face) => top(face) < PAINT_M).sort((a, b) => top(a) - top(b)), { depthWrite: false });
  paint.renderOrder = -1;
  const behind = { polygonOffset: true, polygonOffsetFactor: 1, polygonOffsetUnits: 2 }; // of their posters
  const cycles = {};
  for (const face of faces) if (face[15]) (cycles[face.slice(15)] ??= []).push(face);
  const before = { polygonOffset: true, polygonOffsetFactor: -1, polygonOffsetUnits: -2 };
  return {
    meshes: [paint, meshOf(boxes.flatMap(boxFaces), behind), meshOf(steady.filter((face) => top(face) >= PAINT_M))],
    lamps: Object.values(cycles).map((alike) => [meshOf(alike, before), alike[0]]),
  };
}

// A flat band along each of `paths`. WebGL's own lines are one pixel wide.
export function ribbonsOf(paths, colour) {
  const places = [];
  for (const { points, width_m } of paths) {
    for (let at = 1; at < points.length; at++) {
      const [x0, y0, z0] = points[at - 1], [x1, y1, z1] = points[at];
      const angle = Math.atan2(y1 - y0, x1 - x0), dx = (-Math.sin(angle) * width_m) / 2, dy = (Math.cos(angle) * width_m) / 2;
      const corners = [[x0 - dx, y0 - dy, z0], [x1 - dx, y1 - dy, z1], [x1 + dx, y1 + dy, z1], [x0 + dx, y0 + dy, z0]];
      for (const corner of [0, 1, 2, 0, 2, 3]) places.push(...corners[corner]);
    }
  }
  const geometry = new THREE.BufferGeometry().setAttribute("position", new THREE.Float32BufferAttribute(places, 3));
  return new THREE.Mesh(geometry, new THREE.MeshBasicMaterial({ color: colourOf(colour), side: THREE.DoubleSide }));
}

export function dotsOf(points, colour) {
  const geometry = new THREE.BufferGeometry().setAttribute("position", new THREE.Float32BufferAttribute(points.flat(), 3));
  const material = new THREE.PointsMaterial({ color: colourOf(colour), size: 4, sizeAttenuation: false, depthTest: false });
  return Object.assign(new THREE.Points(geometry, material), { renderOrder: 1 });
}

export const colourOf = (hex) => new THREE.Color().setHex(hex, THREE.LinearSRGBColorSpace);
