// The world in three dimensions, with a camera that orbits.
import { OrbitControls, THREE } from "nicegui-scene";
import { colourOf, dotsOf, meshOf, ribbonsOf, trackOf } from "/console/static/solids.js";
import { focus, isImported, isLit, isPresent, isRoadUser, lidarHits, poseOf, world } from "/console/static/world.js";

const GLIDE_MS = 110; // from one state to the next
const FOCUS_M = 90; // from a network's main junction
const LEAP_M = 30; // a road user that moves so far at once is another one

export class Scene3d {
  constructor(canvas, context) {
    // Without a GPU every frame costs the processor that the simulator needs, so poses jump.
    const maker = context.getExtension("WEBGL_debug_renderer_info");
    this.glides = !/swiftshader|llvmpipe|software/i.test(context.getParameter(maker?.UNMASKED_RENDERER_WEBGL ?? context.RENDERER));
    this.renderer = new THREE.WebGLRenderer({ canvas, context });
    this.renderer.outputColorSpace = THREE.LinearSRGBColorSpace; // the colours are the screen's already
    this.renderer.setPixelRatio(this.glides ? Math.min(devicePixelRatio, 2) : 1);
    this.camera = new THREE.PerspectiveCamera(45);
    this.camera.up.set(0, 0, 1);
    this.controls = new OrbitControls(this.camera, canvas);
    this.controls.maxPolarAngle = 1.5;
    this.controls.addEventListener("change", () => this.redraw());
    this.scene = new THREE.Scene();
    this.overlays = {};
    this.vehicles = [];
  }

  close() {
    cancelAnimationFrame(this.frame);
    this.controls.dispose();
    this.renderer.dispose();
    this.renderer.forceContextLoss();
  }

  resize(width, height) {
    if (!width || !height) return;
    this.renderer.setSize(width, height, false);
    this.camera.aspect = width / height;
    this.redraw();
  }

  build(scenery) {
    for (const root of [this.scene, ...(this.shapes ?? [])]) root.traverse((object) => (object.geometry?.dispose(), object.material?.dispose()));
    const { meshes, lamps } = trackOf(scenery), shapes = scenery.shapes.map((faces) => meshOf(faces));
    Object.assign(this, { scenery, shapes, lamps, roadUsers: new Map(), overlays: {}, scene: new THREE.Scene() });
    this.vehicles = this.lasting = scenery.figures.map((figure) => shapes[figure.shape].clone());
    this.ring = new THREE.Mesh(new THREE.RingGeometry(0.92, 1, 48), new THREE.MeshBasicMaterial({ color: colourOf(0x3b82f6) }));
    // The ring shows faintly through whatever hides the vehicle, such as a shelf.
    const faint = { color: colourOf(0x3b82f6), depthFunc: THREE.GreaterDepth, depthWrite: false, transparent: true, opacity: 0.5 };
    if (scenery.faces.some(isImported)) this.ring.add(new THREE.Mesh(this.ring.geometry, new THREE.MeshBasicMaterial(faint)));
    this.scene.add(...meshes, ...lamps.map(([mesh]) => mesh), ...this.vehicles, this.ring);
    this.scene.background = new THREE.Color(...scenery.ground_rgb);
    const [west, south, east, north] = scenery.bounds;
    this.extent_m = Math.hypot(east - west, north - south);
    Object.assign(this.controls, { minDistance: 0.2, maxDistance: 8 * this.extent_m });
  }

  // A mesh for each that is on the scene now, with its look and size.
  seat(roadUsers) {
    const before = this.roadUsers;
    this.roadUsers = new Map(roadUsers.map(({ agent_id, shape, size_m }) => {
      const mesh = before.get(agent_id) ?? Object.assign(this.shapes[shape].clone(), { visible: false });
      if (!before.delete(agent_id)) this.scene.add(mesh);
      mesh.geometry = this.shapes[shape].geometry;
      mesh.scale.set(...size_m);
      return [agent_id, mesh];
    }));
    for (const gone of before.values()) this.scene.remove(gone);
    this.vehicles = [...this.lasting, ...this.roadUsers.values()];
  }

  lookAt(target, distance_m, yaw) {
    const back = new THREE.Vector3(-Math.cos(yaw), -Math.sin(yaw), 1.05).setLength(distance_m);
    this.controls.target.copy(target);
    this.camera.position.copy(target).add(back);
    this.controls.update();
  }

  showAll(most_m = Infinity) {
    const [west, south, east, north] = this.scenery.bounds;
    this.lookAt(new THREE.Vector3((west + east) / 2, (south + north) / 2, 0), Math.min(1.15 * this.extent_m, most_m), 1.2);
  }

  // Traffic that has not arrived yet is awaited in the middle.
  showScene() {
    if (focus()) return this.lookAt(new THREE.Vector3(...focus(), 0), FOCUS_M, 1.2);
    const awaited = this.scenery.figures.find((_, index) => !isPresent(index));
    this.showAll(awaited && 20 * awaited.size_m[0]);
  }

  showWatched() {
    const { watched } = world.state;
    if (watched < 0) return this.showScene();
    const [x, y, z, yaw] = poseOf(watched), length_m = Math.max(...world.figures[watched].size_m.slice(0, isRoadUser(watched) ? 3 : 1));
    this.isTracking = isPresent(watched);
    if (!this.isTracking) return this.showScene();
    this.lookAt(new THREE.Vector3(x, y, z), Math.min(1.2 * this.extent_m, 10 * length_m), yaw - 0.3);
  }

  zoom(factor) {
    const { target } = this.controls;
    this.camera.position.sub(target).divideScalar(factor).add(target);
    this.controls.update();
  }

  // The id of the vehicle nearest to a point of the canvas, if any is near.
  agentAt(x, y, width, height) {
    const gaps = this.vehicles.map((mesh, index) => {
      const seen = mesh.position.clone().project(this.camera);
      const size = (this.figures[index].size_m[0] * height) / mesh.position.distanceTo(this.camera.position);
      const gap = Math.hypot(((seen.x + 1) * width) / 2 - x, ((1 - seen.y) * height) / 2 - y) - 0.6 * size;
      return mesh.visible && seen.z < 1 ? gap : Infinity;
    });
    const least = Math.min(...gaps);
    return least < 16 ? this.figures[gaps.indexOf(least)].agent_id : null;
  }

  overlay(name, object) {
    const old = this.overlays[name];
    if (!old) return this.scene.add((this.overlays[name] = object));
    old.geometry.dispose(); // the material stays, with its compiled shader
    old.geometry = object.geometry;
  }

  update(hidden, follow) {
    const { scenery, state } = world;
    if (!scenery) return;
    const isNew = scenery !== this.scenery;
    const lit = isNew ? "" : this.lamps.map(([, face]) => isLit(face, state.tick));
    const drawn = String([state.poses, state.scan?.ranges_m, state.watched, lit, state.road_users.map(({ shape }) => shape), hidden, follow]);
    if (!isNew && drawn === this.drawn) return; // a still world needs no new frame
    this.drawn = drawn;
    if (isNew) this.build(scenery);
    this.seat(state.road_users);
    const { figures } = world, { watched } = state, watchedId = figures[watched]?.agent_id;
    const band = (points, index, lift) => {
      const width_m = figures[index].size_m[1] / (index === watched ? 8 : 16);
      return { width_m, points: points.map(([x, y, z]) => [x, y, z + lift * width_m]) };
    };
    if (isNew || watchedId !== this.watchedId || follow !== this.follow) {
      if (follow) this.showWatched();
      else if (isNew) this.showScene();
      const routes = scenery.figures.map(({ route, loops }, index) => band(loops ? [...route, ...route.slice(0, 1)] : route, index, 0.1));
      this.overlay("routes", ribbonsOf(routes, 0x10b981));
      Object.assign(this, { watchedId, follow, followed: null });
    }
    Object.assign(this, { figures, watched }); // a road user's place among them changes
    this.overlay("trails", ribbonsOf(world.trails.map((trail, index) => band(trail, index, 0.25)), 0x3b82f6));
    const beam_m = watched < 0 ? 0 : poseOf(watched)[2] + figures[watched].size_m[2];
    this.overlay("lidar", dotsOf(lidarHits().map((hit) => [...hit, beam_m]), 0xf43f5e));
    for (const [name, object] of Object.entries(this.overlays)) object.visible = !hidden.includes(name);
    for (const [mesh, face] of this.lamps) mesh.visible = isLit(face, state.tick);
    this.moves = this.vehicles.map((mesh, index) => {
      const [x, y, z, yaw, pitch, roll] = poseOf(index);
      const to = [new THREE.Vector3(x, y, z), new THREE.Quaternion().setFromEuler(new THREE.Euler(roll, pitch, yaw, "ZYX"))];
      const appears = isNew || !mesh.visible || (isRoadUser(index) && mesh.position.distanceTo(to[0]) > LEAP_M);
      mesh.visible = isPresent(index);
      return [...(appears ? to : [mesh.position.clone(), mesh.quaternion.clone()]), ...to];
    });
    this.movedAt = performance.now();
    this.redraw();
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      if (this.moves) this.draw();
    });
  }

  draw() {
    const { camera, controls, ring } = this;
    const share = this.glides ? Math.min(1, (performance.now() - this.movedAt) / GLIDE_MS) : 1;
    this.moves.forEach(([from, turnedFrom, to, turnedTo], index) => {
      this.vehicles[index].position.lerpVectors(from, to, share);
      this.vehicles[index].quaternion.slerpQuaternions(turnedFrom, turnedTo, share);
    });
    const chosen = this.vehicles[this.watched];
    ring.visible = Boolean(chosen?.visible);
    this.isTracking &&= ring.visible;
    if (ring.visible) {
      const radius_m = 0.65 * Math.hypot(...this.figures[this.watched].size_m.slice(0, 2));
      ring.scale.setScalar(radius_m);
      ring.position.copy(chosen.position).setZ(radius_m / 50);
      if (this.follow && this.isTracking && this.followed) {
        const shift = chosen.position.clone().sub(this.followed);
        camera.position.add(shift);
        controls.target.add(shift);
      }
    }
    this.followed = ring.visible ? (this.followed ? chosen.position : this.moves[this.watched][2]).clone() : null;
    const distance_m = camera.position.distanceTo(controls.target);
    Object.assign(camera, { near: distance_m / 20, far: 4 * distance_m + 2 * this.extent_m });
    camera.updateProjectionMatrix();
    this.renderer.render(this.scene, camera);
    if (share < 1) this.redraw();
  }
}
