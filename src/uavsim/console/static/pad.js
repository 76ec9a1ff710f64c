// Keys, sticks and a gamepad. What is held is repeated, since the server lets it lapse after 320 ms.
// The axes are throttle, steer, strafe and climb, each from -1 to 1.
import { isTyping } from "/console/static/focus.js";

const REPEAT_MS = 90, DEAD_ZONE = 0.2, RAMP = 0.25; // a key gains so much with each repeat
const [THROTTLE, STEER, STRAFE, CLIMB] = [0, 1, 2, 3];
const KEYS = {
  KeyW: [THROTTLE, 1], KeyS: [THROTTLE, -1], KeyA: [STEER, -1], KeyD: [STEER, 1],
  ArrowUp: [THROTTLE, 1], ArrowDown: [THROTTLE, -1], ArrowLeft: [STEER, -1], ArrowRight: [STEER, 1],
  KeyQ: [STRAFE, -1], KeyE: [STRAFE, 1], KeyR: [CLIMB, 1], KeyF: [CLIMB, -1],
};
const STICKS = [{ label: "Joystick", right: STEER, up: THROTTLE }, { label: "Flight stick", right: STRAFE, up: CLIMB }];
const [LEFT_TRIGGER, RIGHT_TRIGGER] = [6, 7]; // of the standard mapping
const USES_ARROWS = ".q-field, .q-slider, [role=grid]";
const still = () => [0, 0, 0, 0];
const beyondDeadZone = (lean) => (Math.sign(lean) * Math.max(0, Math.abs(lean) - DEAD_ZONE)) / (1 - DEAD_ZONE);

export default {
  template: `
    <div class="stack gap-2">
      <div class="line unbroken justify-center">
        <div v-for="stick in sticks" class="pad" role="application" :aria-label="stick.label" @contextmenu.prevent
          @pointerdown.left="grab(stick, $event)" @pointermove="lean(stick, $event)" @lostpointercapture="letGo(stick)">
          <q-icon v-for="way in ['up', 'down', 'left', 'right']" :name="'keyboard_arrow_' + way" :class="way" />
          <div class="knob" :class="{ held: axes[stick.right] || axes[stick.up] }"
            :style="{ translate: axes[stick.right] * 70 + '% ' + axes[stick.up] * -70 + '%' }"></div>
        </div>
      </div>
      <q-btn v-if="climbs" outline no-caps dense icon="flight_land" :label="landing ? 'Stop landing' : 'Land'" @click="land" />
      <div v-if="gamepadNote" class="muted text-xs" role="status">{{ gamepadNote }}</div>
    </div>`,
  props: { climbs: Boolean, strafes: Boolean },
  emits: ["hold"],
  data: () => ({ axes: still(), landing: false, gamepadNote: "" }),
  computed: {
    sticks() {
      return STICKS.slice(0, this.climbs ? 2 : 1);
    },
  },
  mounted() {
    Object.assign(this, { keys: new Set(), keyed: still(), leaned: still(), grabbed: new Set(), cameByTab: true });
    const { signal } = (this.listening = new AbortController());
    addEventListener("keydown", this.press, { signal, capture: true });
    addEventListener("keyup", this.lift, { signal, capture: true });
    addEventListener("pointerdown", () => (this.cameByTab = false), { signal, capture: true });
    // A landing would take the vehicle straight back from these.
    addEventListener("click", ({ target }) => this.landing && target.closest(".gives-away") && this.release(), { signal, capture: true });
    addEventListener("click", ({ target }) => target.closest(".clears-stop") && this.release(), { signal, capture: true });
    for (const name of ["blur", "pagehide"]) addEventListener(name, this.release, { signal });
    document.addEventListener("visibilitychange", this.release, { signal });
    // A menu swallows the key's release.
    addEventListener("contextmenu", (event) => event.defaultPrevented || this.release(), { signal });
    this.repeater = setInterval(this.repeat, REPEAT_MS);
  },
  beforeUnmount() {
    this.listening.abort();
    clearInterval(this.repeater);
    this.release();
  },
  methods: {
    has(axis) {
      return axis === CLIMB ? this.climbs : axis === STRAFE ? this.strafes : true;
    },
    press(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return this.release();
      this.cameByTab ||= event.code === "Tab";
      const isElsewhere = isTyping() || document.querySelector(".q-dialog, .q-menu");
      // Whoever tabs to a list or a slider needs the arrows for it. Whoever has clicked it does not.
      const isAdjusting = this.cameByTab && event.code.startsWith("Arrow") && event.target.closest(USES_ARROWS);
      if (!KEYS[event.code] || !this.has(KEYS[event.code][0]) || isElsewhere || isAdjusting) return;
      event.preventDefault();
      event.stopPropagation();
      if (event.repeat) return; // after a stop, the key has to be pressed anew
      this.keys.add(event.code);
      this.repeat();
    },
    lift(event) {
      if (this.keys.delete(event.code)) this.repeat();
    },
    grab(stick, event) {
      event.currentTarget.setPointerCapture(event.pointerId);
      this.grabbed.add(stick.label);
      this.lean(stick, event);
    },
    lean({ label, right, up }, event) {
      if (!this.grabbed.has(label)) return;
      const { left, top, width } = event.currentTarget.getBoundingClientRect();
      const [x, y] = [event.clientX - left, event.clientY - top].map((part) => Math.max(-1, Math.min(1, (part / width - 0.5) * 3)));
      [this.leaned[right], this.leaned[up]] = [x, -y].map(beyondDeadZone);
    },
    letGo({ label, right, up }) {
      this.grabbed.delete(label);
      this.leaned[right] = this.leaned[up] = 0;
      this.repeat();
    },
    land() {
      this.landing = !this.landing;
      this.repeat();
    },
    release() {
      Object.assign(this, { keys: new Set(), leaned: still(), grabbed: new Set(), landing: false, isCentred: false });
      this.send(still());
    },
    // It counts only once it has been at rest, so that one that lies on its stick starts nothing.
    gamepad() {
      const pads = [...(navigator.getGamepads?.() ?? [])].filter(Boolean), pad = pads.find(({ mapping }) => mapping === "standard");
      if (!pad || !document.hasFocus() || document.querySelector(".q-dialog")) {
        this.gamepadNote = pads.length && !pad ? "The browser does not know this gamepad's layout, so it is not used." : "";
        this.isCentred = false;
        return still();
      }
      const [right, down, strafe, sink] = pad.axes, pulled = (number) => pad.buttons[number].value;
      const axes = [pulled(RIGHT_TRIGGER) - pulled(LEFT_TRIGGER) - down, right, strafe, -sink].map(beyondDeadZone);
      this.isCentred ||= !axes.some(Boolean);
      this.gamepadNote = this.isCentred ? "The gamepad drives too. Its right-hand button is the emergency stop." : "Let go of the gamepad's sticks to use it.";
      return this.isCentred ? axes : still();
    },
    repeat() {
      if (!window.socket?.connected || document.body.classList.contains("lost")) return this.release();
      const wanted = still(), pad = this.gamepad();
      for (const [axis, way] of [...this.keys].map((code) => KEYS[code])) wanted[axis] += way;
      this.keyed = wanted.map(Math.sign).map((way, axis) => way * Math.min(1, Math.max(0, way * this.keyed[axis]) + RAMP));
      const sum = (axis) => Math.max(-1, Math.min(1, this.keyed[axis] + this.leaned[axis] + pad[axis]));
      this.send(still().map((_, axis) => (this.has(axis) ? sum(axis) : 0)));
    },
    send(axes) {
      const isLeaning = axes.some(Boolean), wasHeld = this.isHeld;
      this.landing &&= !isLeaning;
      this.isHeld = isLeaning || this.landing;
      if (String(axes) !== String(this.axes)) this.axes = axes;
      if ((this.isHeld || wasHeld) && window.socket.connected) this.$emit("hold", { axes, landing: this.landing, sent_s: window.serverNowS?.() ?? 0 });
    },
  },
};
