// The world as the views know it. They share one feed, which runs while any of them is shown.
export const FACE = 18, BOX = 10, POSE = 7;
export const FLOOR_M = 0.02; // what is imported and lies lower is driven over
const PERIOD_MS = 100, TRAIL_POINTS = 300;

// `figures` are the scenery's, and then a road network's road users that are on the scene now.
export const world = { scenery: null, state: null, figures: [], trails: [], agent: "" };
const watchers = new Set();
let running = false;

const floats = (text) => new Float32Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const get = async (path) => (await fetch(`/console/${path}`, { signal: AbortSignal.timeout(20000) })).json();

export function* rows(array, width) {
  for (let at = 0; at < array.length; at += width) yield array.slice(at, at + width);
}
export const poseOf = (index) => world.state.poses.slice(index * POSE, (index + 1) * POSE);
export const isLit = (face, tick) => (((tick - face[16]) % face[15]) + face[15]) % face[15] < face[17];
export const isImported = (face) => face[17] < 0;
export const isPresent = (index) => world.state.present[index];
export const isRoadUser = (index) => index >= world.scenery.figures.length;

// East and north of a road network's main junction. Other worlds have none.
export function focus() {
  const { "focus.east_m": east, "focus.north_m": north } = world.state.info;
  return east === undefined ? null : [east, north];
}

// Where the watched vehicle's lidar beams end, in the world.
export function lidarHits() {
  const { scan, watched } = world.state;
  if (!scan || watched < 0) return [];
  const [east, north, , heading] = poseOf(watched);
  const { "lidar.ahead_m": ahead, "lidar.left_m": left, "lidar.turn_rad": turn } = world.state.info;
  const x = east + ahead * Math.cos(heading) - left * Math.sin(heading);
  const y = north + ahead * Math.sin(heading) + left * Math.cos(heading);
  const yaw = heading + turn;
  return scan.ranges_m.flatMap((range, beam) => {
    const angle = yaw + scan.first_angle_rad + beam * scan.step_rad;
    return range < scan.max_m ? [[x + range * Math.cos(angle), y + range * Math.sin(angle)]] : [];
  });
}

// West, south, east and north of what is worth seeing: walls, routes, vehicles and a network's roads.
function boundsOf(scenery) {
  const bounds = [Infinity, Infinity, -Infinity, -Infinity];
  const include = (x, y, reach = 0) => {
    bounds[0] = Math.min(bounds[0], x - reach);
    bounds[1] = Math.min(bounds[1], y - reach);
    bounds[2] = Math.max(bounds[2], x + reach);
    bounds[3] = Math.max(bounds[3], y + reach);
  };
  for (const [x, y, yaw, length, width] of scenery.boxes)
    for (const way of [-length, length]) include(x + way * Math.cos(yaw), y + way * Math.sin(yaw), Math.min(length, width));
  for (const face of scenery.faces)
    if (isImported(face)) for (const at of [0, 3, 6]) if (face[at + 2] > FLOOR_M) include(face[at], face[at + 1]);
  for (const face of focus() ? scenery.faces : []) include(face[0], face[1]);
  scenery.figures.forEach((figure, index) => {
    for (const [x, y] of figure.route) include(x, y, figure.size_m[0]);
    if (isPresent(index)) include(...poseOf(index).slice(0, 2), 2 * figure.size_m[0]);
  });
  return bounds[0] < bounds[2] ? bounds : [-10, -10, 10, 10];
}

async function refresh() {
  const state = await get(`state?agent=${encodeURIComponent(world.agent)}`);
  if (!state) return;
  const hasOtherAgents = state.info.revision !== world.state?.info.revision;
  if (hasOtherAgents || state.episode !== (world.scenery?.episode ?? 0)) {
    const scenery = await get("scenery");
    if (state.episode && scenery?.episode !== state.episode) return;
    if (scenery && scenery.figures.length + state.road_users.length !== state.present.length) return;
    Object.assign(world, { scenery, state, trails: scenery?.figures.map(() => []) ?? [] });
    if (scenery) {
      scenery.faces = [...rows(floats(scenery.track.faces), FACE)];
      scenery.lamps = scenery.faces.filter((face) => face[15]);
      scenery.boxes = [...rows(floats(scenery.boxes), BOX)];
      scenery.shapes = scenery.shapes.map((shape) => [...rows(floats(shape.faces), FACE)]);
      for (const figure of scenery.figures) figure.route = [...rows(figure.route_m, 3)];
      scenery.bounds = boundsOf(scenery);
    }
  } else if (JSON.stringify(state) === JSON.stringify(world.state)) return;
  const elapsed_s = (state.tick - (world.state?.tick ?? 0)) / 100;
  Object.assign(world, { state, figures: world.scenery?.figures.concat(state.road_users) ?? [] });
  world.trails.forEach((trail, index) => {
    const pose = poseOf(index), length = world.scenery.figures[index].size_m[0];
    const moved = trail.length ? Math.hypot(...trail.at(-1).map((part, axis) => part - pose[axis])) : Infinity;
    if (moved > 4 * length + 2 * pose[6] * elapsed_s) trail.length = 0; // it was put somewhere else
    if (moved > length / 5 && trail.push(pose.slice(0, 3)) > TRAIL_POINTS) trail.shift();
  });
  for (const watcher of watchers) watcher();
}

async function run() {
  running = true;
  while (watchers.size) {
    const due = new Promise((resolve) => setTimeout(resolve, PERIOD_MS));
    if (!document.hidden && window.socket?.connected) await refresh().catch(console.warn);
    await due;
  }
  running = false;
}

// Calls `watcher` after every change. Returns the function that ends it.
export function watch(watcher) {
  watchers.add(watcher);
  if (!running) run();
  if (world.state) watcher();
  return () => watchers.delete(watcher);
}
