// Keys and a joystick. A held command is repeated, since the server lets it lapse after 320 ms.
const REPEAT_MS = 90, DEAD_ZONE = 0.3;
const KEYS = {
  KeyW: "DirForward", KeyS: "DirBack", KeyA: "DirLeft", KeyD: "DirRight",
  ArrowUp: "DirForward", ArrowDown: "DirBack", ArrowLeft: "DirLeft", ArrowRight: "DirRight",
};
const LEANS = { DirForward: [0, -1], DirBack: [0, 1], DirLeft: [-1, 0], DirRight: [1, 0] };
const USES_ARROWS = "input, .q-slider, .q-field, [role=grid], [role=switch]";

export default {
  template: `
    <div class="pad" role="application" aria-label="Joystick" @contextmenu.prevent
      @pointerdown.left="grab" @pointermove="lean" @lostpointercapture="letGo">
      <q-icon v-for="way in ['up', 'down', 'left', 'right']" :name="'keyboard_arrow_' + way" :class="way" />
      <div class="knob" :class="{ held: command }" :style="{ translate: knob.map((part) => part * 70 + '%').join(' ') }"></div>
    </div>`,
  emits: ["hold"],
  data: () => ({ keys: [], stick: null, command: "" }),
  computed: {
    knob() {
      return this.stick ?? LEANS[this.command] ?? [0, 0];
    },
  },
  mounted() {
    const { signal } = (this.listening = new AbortController());
    addEventListener("keydown", this.press, { signal, capture: true });
    addEventListener("keyup", this.lift, { signal, capture: true });
    for (const name of ["blur", "pagehide"]) addEventListener(name, this.release, { signal });
    document.addEventListener("visibilitychange", this.release, { signal });
    // A menu swallows the key's release.
    addEventListener("contextmenu", (event) => event.defaultPrevented || this.release(), { signal });
  },
  beforeUnmount() {
    this.listening.abort();
    this.release();
  },
  methods: {
    press(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return this.release();
      const isTyping = event.target.matches("textarea, input:read-write") || document.querySelector(".q-dialog, .q-menu");
      if (!KEYS[event.code] || isTyping || (event.code.startsWith("Arrow") && event.target.closest(USES_ARROWS))) return;
      event.preventDefault();
      event.stopPropagation();
      if (event.repeat) return; // after a stop, the key has to be pressed anew
      this.keys.push(event.code);
      this.settle();
    },
    lift(event) {
      this.keys = this.keys.filter((code) => code !== event.code);
      this.settle();
    },
    grab(event) {
      this.$el.setPointerCapture(event.pointerId);
      this.stick = [0, 0];
      this.lean(event);
    },
    lean(event) {
      if (!this.stick) return;
      const { left, top, width } = this.$el.getBoundingClientRect();
      const offset = [event.clientX - left, event.clientY - top].map((part) => (part / width - 0.5) * 3);
      this.stick = offset.map((part) => part / Math.max(1, Math.hypot(...offset)));
      this.settle();
    },
    letGo() {
      this.stick = null;
      this.settle();
    },
    release() {
      this.keys = [];
      this.letGo();
    },
    settle() {
      const [x, y] = this.stick ?? [0, 0];
      const leaning = Math.abs(x) > Math.abs(y) ? (x < 0 ? "DirLeft" : "DirRight") : y < 0 ? "DirForward" : "DirBack";
      const command = Math.hypot(x, y) > DEAD_ZONE ? leaning : (KEYS[this.keys.at(-1)] ?? "");
      if (command === this.command) return;
      this.command = command;
      clearInterval(this.repeater);
      if (command) this.repeater = setInterval(this.send, REPEAT_MS);
      this.send();
    },
    send() {
      if (window.socket.connected) this.$emit("hold", this.command || "DirStop");
      else this.release();
    },
  },
};
