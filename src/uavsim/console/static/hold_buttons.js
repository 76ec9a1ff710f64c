// Buttons that act only while they are held, by a pointer, Space or Enter. The tool lets a key lapse after 150 ms.
const REPEAT_MS = 40;

export default {
  template: `
    <div class="stack gap-2">
      <div class="line">
        <q-btn v-for="(label, key) in labels" :label="label" class="hold" color="primary" no-caps :outline="held !== key" unelevated
          @pointerdown.left="grab(key, $event)" @lostpointercapture="release" @contextmenu.prevent
          @keydown="press(key, $event)" @keyup="release" @blur="release" />
      </div>
      <div class="muted">Hold a button, or Space while it has the focus. Letting go stops.</div>
    </div>`,
  props: { labels: Object },
  emits: ["hold"],
  data: () => ({ held: "" }),
  mounted() {
    const { signal } = (this.listening = new AbortController());
    for (const name of ["blur", "pagehide", "focusout", "visibilitychange"]) addEventListener(name, this.release, { signal });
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
    press(key, event) {
      const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.shiftKey);
      if (!isPlain || !["Space", "Enter"].includes(event.code)) return this.release();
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
