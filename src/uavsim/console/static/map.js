// The world from above, north up.
import { css, fitted } from "/console/static/canvas.js";
import { focus, isLit, isPresent, isRoadUser, lidarHits, poseOf, rows, watch, world } from "/console/static/world.js";
import { corners, outline, patchesOf, rgb, topViewOf } from "/console/static/patches.js";

const LEAST_VEHICLE_PX = 12, MOST_NAMES = 12, TEXT_PX = 11, REACH_PX = 16;
const FOLLOWED_LENGTHS = 9; // of the followed vehicle, across the view
const DETAILED_PX = 30; // a vehicle that is so long is drawn as its model
const MARKING_M = 0.6; // no line or stripe on a road is wider
const LEAST_ROAD_USER_PX = 5, LEAST_PAINT_PX = 0.15; // a town has hundreds of one and thousands of the other

function holds({ points: [[x, y]], shape: [yaw, l, w] }, [east, north]) {
  const [[ahead, left]] = outline(0, 0, -yaw, [[east - x, north - y]]);
  return Math.abs(ahead) <= l && Math.abs(left) <= w;
}

export default {
  template: `
    <div class="view">
      <canvas ref="canvas" tabindex="0" role="img" aria-label="The world from above"
        @wheel.prevent="zoom(Math.exp(-$event.deltaY / 500), $event)" @pointerdown="press" @pointermove="drag" @pointerup="release"
        @pointercancel="lift"></canvas>
      <div class="view-tools">
        <q-btn dense flat icon="add" aria-label="Zoom in" @click="zoom(1.5)" />
        <q-btn dense flat icon="remove" aria-label="Zoom out" @click="zoom(1 / 1.5)" />
        <q-btn dense flat icon="fit_screen" aria-label="Show everything" title="Show everything" @click="fit()" />
      </div>
      <slot></slot>
    </div>`,
  props: { selected: String, hidden: Array, follow: Boolean, inked: Boolean, bounds: Array },
  emits: ["pick", "mark", "point"],
  provide() {
    return { map: this };
  },
  created() {
    this.layers = new Map();
    this.fingers = new Map();
  },
  mounted() {
    this.ground = document.createElement("canvas");
    this.sizes = new ResizeObserver(() => (this.moved ? this.redraw() : this.fit()));
    this.sizes.observe(this.$refs.canvas);
    this.unwatch = watch(() => this.redraw());
    this.$watch(() => [this.hidden, this.follow, Quasar.Dark.isActive], this.redraw);
    this.$watch(() => this.follow, () => (this.framed = null));
    this.$watch(() => String(this.bounds), () => this.fit());
    this.$watch("selected", (agent) => (world.agent = agent), { immediate: true });
  },
  unmounted() {
    this.unwatch();
    this.sizes.disconnect();
    cancelAnimationFrame(this.frame);
  },
  methods: {
    setLayer(layer, marks) {
      this.layers.set(layer, marks);
      this.redraw();
    },
    marks(floor) {
      return [...this.layers].flatMap(([layer, marks]) => (floor === undefined || layer.floor === floor ? marks : []));
    },
    // Asking the page for a colour is too slow to do for each of hundreds of marks.
    colour(name) {
      return (this.colours[name] ??= css(name));
    },
    fit() {
      this.eye = null;
      this.moved = false;
      this.redraw();
    },
    zoom(factor, event) {
      if (!this.eye) return;
      const { clientWidth, clientHeight } = this.$refs.canvas, { x, y, scale } = this.eye;
      const next = Math.min(5000, Math.max(0.05, scale * factor)), shift = 1 / scale - 1 / next;
      const [right, down] = event ? [event.offsetX - clientWidth / 2, event.offsetY - clientHeight / 2] : [0, 0];
      this.look({ x: x + right * shift, y: y - down * shift, scale: next });
    },
    look(eye) {
      Object.assign(this, { eye, moved: true });
      this.redraw();
    },
    press(event) {
      event.target.setPointerCapture(event.pointerId);
      this.fingers.set(event.pointerId, [event.offsetX, event.offsetY]);
      this.grip = this.eye && this.fingers.size === 1 && { x: event.offsetX, y: event.offsetY, eye: this.eye };
    },
    lift(event) {
      this.fingers.delete(event.pointerId);
      this.grip = null;
    },
    pinch({ pointerId, offsetX, offsetY }) {
      const span = ([[x0, y0], [x1, y1]]) => [Math.hypot(x1 - x0, y1 - y0), (x0 + x1) / 2, (y0 + y1) / 2];
      const [before] = span([...this.fingers.values()]);
      const [after, x, y] = span([...this.fingers.set(pointerId, [offsetX, offsetY]).values()]);
      if (before && after) this.zoom(after / before, { offsetX: x, offsetY: y });
    },
    drag(event) {
      if (this.fingers.size === 2 && this.fingers.has(event.pointerId)) return this.pinch(event);
      if (this.fingers.has(event.pointerId)) this.fingers.set(event.pointerId, [event.offsetX, event.offsetY]);
      if (!this.grip || !event.buttons) return;
      const { x, y, scale } = this.grip.eye, right = event.offsetX - this.grip.x, down = event.offsetY - this.grip.y;
      this.grip.dragged ||= Math.hypot(right, down) > 4;
      if (this.grip.dragged) this.look({ x: x - right / scale, y: y + down / scale, scale });
    },
    release(event) {
      const grip = this.grip;
      this.lift(event);
      if (!grip || grip.dragged || !world.scenery) return;
      const { eye, size } = this;
      const at = [eye.x + (event.offsetX - size[0] / 2) / eye.scale, eye.y - (event.offsetY - size[1] / 2) / eye.scale];
      const mark = this.marks().find((one) => one.key && holds(one, at));
      if (mark) this.$emit("mark", mark.key);
      this.$emit("point", ...at, REACH_PX / eye.scale);
      const gaps = world.figures.map((figure, index) => {
        const [x, y] = this.place(poseOf(index));
        return Math.hypot(x - event.offsetX, y - event.offsetY) - (figure.size_m[0] * this.eye.scale) / 2;
      });
      const least = Math.min(...gaps);
      if (least < REACH_PX) this.$emit("pick", world.figures[gaps.indexOf(least)].agent_id);
    },
    place([x, y]) {
      const { eye, size } = this;
      return [size[0] / 2 + (x - eye.x) * eye.scale, size[1] / 2 - (y - eye.y) * eye.scale];
    },
    trace(pen, points, closed) {
      pen.beginPath();
      for (const point of points) pen.lineTo(...this.place(point));
      if (closed) pen.closePath();
    },
    redraw() {
      this.frame ||= requestAnimationFrame(() => {
        this.frame = 0;
        this.draw();
      });
    },
    draw() {
      const { pen, width, height } = fitted(this.$refs.canvas), { scenery, state } = world;
      if (!scenery || !width || !height) return;
      if (scenery !== this.drawn) {
        if (String(scenery.bounds) !== String(this.drawn?.bounds)) this.eye = this.moved = null;
        Object.assign(this, { drawn: scenery, patches: patchesOf(scenery), groundKey: "" });
      }
      const [west, south, east, north] = this.bounds ?? scenery.bounds;
      Object.assign(this, { size: [width, height], colours: {} });
      const scale = 0.88 * Math.min(width / (east - west), height / (north - south));
      this.eye ??= { x: (west + east) / 2, y: (south + north) / 2, scale };
      if (this.follow && state.watched >= 0 && isPresent(state.watched)) this.keepInView(state.watched, scale);
      this.tags = [];
      this.drawGround(pen);
      Object.assign(pen, { lineJoin: "round", lineCap: "round", font: `500 ${TEXT_PX}px Roboto, sans-serif`, textAlign: "center" });
      for (const mark of this.marks(true)) this.drawShape(pen, mark);
      this.drawPaths(pen);
      this.drawVehicles(pen);
      for (const mark of this.marks(false)) this.drawShape(pen, mark);
      for (const mark of this.marks()) if (mark.kind === "box") this.label(pen, mark);
      this.writeTags(pen);
      const bar_m = 10 ** Math.floor(Math.log10(140 / this.eye.scale)), bar = bar_m * this.eye.scale;
      pen.fillStyle = css("ink");
      pen.fillRect(14, height - 14, bar, 2);
      this.write(pen, `${bar_m} m`, 14 + bar / 2, height - 20);
    },
    // A vehicle is framed once, and then the zoom is the user's. The view moves in leaps, since the ground is slow to draw.
    keepInView(index, leastScale) {
      const { agent_id, size_m } = world.figures[index], [x, y] = poseOf(index), key = `${world.state.episode} ${agent_id}`;
      const scale = Math.min(...this.size) / (FOLLOWED_LENGTHS * Math.max(size_m[0], size_m[1]));
      if (key !== this.framed && scale > leastScale) Object.assign(this, { eye: { x, y, scale }, moved: true });
      this.framed = key;
      const isNearEdge = this.place([x, y]).some((px, axis) => Math.abs(px / this.size[axis] - 0.5) > (this.moved ? 0.35 : 0.48));
      if (isNearEdge) this.eye = { ...this.eye, x, y };
    },
    drawGround(pen) {
      const { ground } = this, key = JSON.stringify([this.eye, this.size, Quasar.Dark.isActive]);
      if (key !== this.groundKey) {
        Object.assign(ground, { width: pen.canvas.width, height: pen.canvas.height });
        const brush = ground.getContext("2d");
        brush.scale(devicePixelRatio, devicePixelRatio);
        Object.assign(brush, { fillStyle: rgb(world.scenery.ground_rgb), lineJoin: "bevel" });
        brush.fillRect(0, 0, ...this.size);
        const { x, y, scale } = this.eye, [wide, tall] = this.size.map((px) => (px / 2 + 2) / scale);
        const isNetwork = Boolean(focus()); // seen from afar, its roads should show, and not their markings
        for (const { points, fill, edge, width_m, bounds: [west, south, east, north] } of this.patches) {
          if (west > x + wide || east < x - wide || south > y + tall || north < y - tall) continue;
          const isMarking = isNetwork && !edge && width_m < MARKING_M;
          if (isMarking && width_m * scale < LEAST_PAINT_PX) continue;
          this.trace(brush, points, true);
          Object.assign(brush, { fillStyle: fill, strokeStyle: edge ?? fill, lineWidth: edge ? 1.5 : isNetwork ? 1 : 0.5 });
          brush.fill();
          if (!isMarking) brush.stroke();
        }
        // Muted, so that what is drawn on it stands out.
        Object.assign(brush, { globalAlpha: 0.45, fillStyle: css("card") });
        brush.fillRect(0, 0, ...this.size);
        Object.assign(brush, { globalAlpha: 0.6, strokeStyle: css("ink"), lineWidth: 1 });
        for (const { points } of this.inked ? this.patches.filter(({ edge }) => edge) : []) {
          this.trace(brush, points, true);
          brush.stroke();
        }
        this.groundKey = key;
      }
      pen.drawImage(ground, 0, 0, ...this.size);
      for (const face of world.scenery.lamps) {
        if (!isLit(face, world.state.tick)) continue;
        const [x, y] = this.place(face);
        pen.fillStyle = rgb(face.slice(12, 15));
        pen.fillRect(x - 2, y - 2, 4, 4);
      }
    },
    drawPaths(pen) {
      const shows = (name) => !this.hidden.includes(name), { watched } = world.state;
      world.scenery.figures.forEach(({ route, loops }, index) => {
        const [alpha, width] = index === watched ? [1, 2.5] : [0.35, 1.5];
        const line = { kind: "line", alpha, width };
        if (shows("routes")) this.drawShape(pen, { ...line, points: route, closed: loops, colour: "#10b981", dashed: true });
        if (shows("trails")) this.drawShape(pen, { ...line, points: [...world.trails[index], poseOf(index)], colour: "#3b82f6" });
      });
      pen.fillStyle = "#f43f5e";
      for (const [x, y] of shows("lidar") ? lidarHits().map(this.place) : []) pen.fillRect(x - 1.5, y - 1.5, 3, 3);
    },
    drawVehicles(pen) {
      const { figures } = world, [ink, accent] = [css("ink"), css("accent")];
      const present = [...figures.keys()].filter(isPresent), lasting = present.filter((index) => !isRoadUser(index));
      for (const index of [...present.filter(isRoadUser), ...lasting]) {
        const { size_m, agent_id } = figures[index], [x, y, , yaw] = poseOf(index), chosen = agent_id === this.selected;
        const isSmall = isRoadUser(index) && !chosen, long_m = isRoadUser(index) ? Math.max(size_m[0], size_m[1]) : size_m[0];
        const grown = Math.max(1, (isSmall ? LEAST_ROAD_USER_PX : LEAST_VEHICLE_PX) / (long_m * this.eye.scale)) / 2;
        const l = size_m[0] * grown, w = size_m[1] * grown;
        this.trace(pen, outline(x, y, yaw, [[l, 0], [0.6 * l, w], [-l, w], [-l, -w], [0.6 * l, -w]]), true);
        Object.assign(pen, { fillStyle: rgb(figures[index].rgb), strokeStyle: chosen ? accent : ink, lineWidth: chosen ? 3 : isSmall ? 0.4 : 1 });
        const [right, down] = this.place([x, y]);
        if (isRoadUser(index) || long_m * this.eye.scale < DETAILED_PX) {
          pen.fill();
          pen.stroke();
        } else this.drawModel(pen, figures[index], right, down, yaw, chosen);
        if (!this.hidden.includes("names") && (chosen || (!isSmall && lasting.length <= MOST_NAMES)))
          this.tags[chosen ? "unshift" : "push"]([agent_id, right, down - Math.hypot(l, w) * this.eye.scale - 7]);
      }
    },
    drawModel(pen, { shape, size_m }, x, y, yaw, isChosen) {
      const { picture, reach_m } = topViewOf(world.scenery.shapes[shape]), reach = reach_m * this.eye.scale;
      pen.save();
      pen.translate(x, y);
      pen.rotate(-yaw);
      pen.drawImage(picture, -reach, -reach, 2 * reach, 2 * reach);
      pen.beginPath();
      pen.arc(0, 0, 0.55 * Math.hypot(size_m[0], size_m[1]) * this.eye.scale, 0, 2 * Math.PI);
      pen.lineWidth = 2;
      if (isChosen) pen.stroke();
      pen.restore();
    },
    // One that would overprint an earlier one is left out.
    writeTags(pen) {
      const written = [];
      for (const [text, x, y, colour] of this.tags) {
        const half = pen.measureText(text).width / 2 + 2;
        if (written.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < TEXT_PX + 2)) continue;
        written.push({ x, y, half });
        this.write(pen, text, x, y, colour);
      }
    },
    write(pen, text, x, y, colour = "ink") {
      Object.assign(pen, { lineWidth: 3, strokeStyle: this.colour("card"), fillStyle: this.colour(colour) });
      pen.strokeText(text, x, y);
      pen.fillText(text, x, y);
    },
    // A box's text lies level if it fits so, else along the box, and is left out if there is no room.
    label(pen, { points: [centre], shape: [yaw, l, w], text }) {
      const [x, y] = this.place(centre), [long, wide] = [l, w].map((half) => 2 * half * this.eye.scale);
      const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)].map(Math.abs);
      const isSeen = [x, y].every((px, axis) => px > -long && px < this.size[axis] + long);
      if (!text || !isSeen || wide < TEXT_PX - 2) return;
      const { width } = pen.measureText(text);
      if (width > 1.5 * long) return;
      pen.save();
      pen.translate(x, y);
      if (width > Math.min(long / cos, wide / sin)) pen.rotate(-Math.atan(Math.tan(yaw)));
      this.write(pen, text, 0, 0.35 * TEXT_PX);
      pen.restore();
    },
    drawArea(pen, boxes, colour, fill) {
      pen.save();
      pen.beginPath();
      for (const box of rows(boxes, 5)) corners(...box).forEach((corner, at) => pen[at ? "lineTo" : "moveTo"](...this.place(corner)));
      Object.assign(pen, { fillStyle: this.colour(colour), globalAlpha: fill }).fill();
      pen.restore();
    },
    drawShape(pen, { kind, points, colour, width = 2, alpha = 1, dashed, closed, radius_m, text, shape, fill, boxes }) {
      if (kind === "area") return this.drawArea(pen, boxes, colour, fill);
      if (!points.length) return;
      const [x, y] = this.place(points.at(-1));
      if (kind === "text") return this.tags.push([text, x, y, colour]);
      pen.save();
      pen.strokeStyle = pen.fillStyle = this.colour(colour);
      Object.assign(pen, { lineWidth: width, globalAlpha: alpha });
      if (dashed) pen.setLineDash([5, 6]);
      if (kind === "circle") {
        pen.beginPath();
        pen.arc(x, y, Math.max(4, radius_m * this.eye.scale), 0, 2 * Math.PI);
      } else if (kind === "box") this.trace(pen, corners(...points[0], ...shape), true);
      else this.trace(pen, points, closed);
      pen.stroke();
      pen.globalAlpha = alpha * (fill ?? 0.25);
      if (kind === "circle" || fill) pen.fill();
      pen.restore();
    },
  },
};
