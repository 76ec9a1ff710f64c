// Buttons that act only while they are held, by a pointer, by Space or by their own key. The tool lets a key lapse after 150 ms.
const REPEAT_MS = 40;

export default {
  template: `
    <div class="stack gap-2">
      <div class="line">
        <q-btn v-for="(label, key) in labels" :label="label" class="hold" color="primary" no-caps :outline="held !== key" unelevated
          @pointerdown.left="grab(key, $event)" @lostpointercapture="release" @contextmenu.prevent :data-key="key" />
      </div>
      <div class="muted">Hold a button, its key ({{ Object.keys(labels).join(" ") }}), or Space while it has the focus. Letting go stops. Enter is Done.</div>
    </div>`,
  props: { labels: Object },
  emits: ["hold", "done"],
  data: () => ({ held: "" }),
  mounted() {
    const { signal } = (this.listening = new AbortController());
    for (const name of ["blur", "pagehide", "keyup", "visibilitychange"]) addEventListener(name, this.release, { signal, capture: true });
    addEventListener("keydown", this.press, { signal, capture: true });
    this.repeater = setInterval(() => this.held && this.send(), REPEAT_MS);
  },
  beforeUnmount() {
    this.listening.abort();
    clearInterval(this.repeater);
    this.release();
  },
  methods: {
    grab(key, event) {
      event.preventDefault(); // the focus would move, and that releases
      event.currentTarget.setPointerCapture(event.pointerId);
      this.hold(key);
    },
    press(event) {
      const focused = event.target.closest(".hold")?.dataset.key;
      const key = event.code === "Space" ? focused : event.key === "=" ? "+" : event.key;
      if (event.key === "Enter" && focused && !event.repeat) this.$emit("done");
      if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(this.labels, key)) return this.release();
      if (!event.repeat) this.hold(key);
    },
    hold(key) {
      this.held = key;
      this.send();
    },
    release() {
      if (this.held) this.hold("");
    },
    send() {
      if (!window.socket.connected || document.body.classList.contains("lost")) this.held = "";
      if (window.socket.connected) this.$emit("hold", { key: this.held, sent_s: window.serverNowS?.() ?? 0 });
    },
  },
};
