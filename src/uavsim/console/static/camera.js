// One picture at a time. A stream would hold one of the six connections that all tabs share.
const PERIOD_MS = 125;

export default {
  template: `
    <div class="camera">
      <canvas ref="canvas" v-show="seen" role="img" aria-label="Camera"></canvas>
      <div v-if="seen === false" class="empty"><q-icon name="videocam_off" /><div class="muted">No picture is arriving.</div></div>
    </div>`,
  props: { source: String },
  data: () => ({ seen: null }),
  async mounted() {
    while (this.$refs.canvas) {
      const due = new Promise((resolve) => setTimeout(resolve, PERIOD_MS));
      const { top, bottom } = this.$el.getBoundingClientRect();
      if (!document.hidden && window.socket?.connected && bottom > 0 && top < innerHeight)
        this.seen = await this.show().catch(() => false);
      await due;
    }
  },
  methods: {
    async show() {
      const reply = await fetch(this.source, { signal: AbortSignal.timeout(5000) });
      if (reply.status !== 200) return false;
      const picture = await createImageBitmap(await reply.blob());
      const { width, height } = picture;
      Object.assign(this.$refs.canvas, { width, height }).getContext("2d").drawImage(picture, 0, 0);
      picture.close();
      return true;
    },
  },
};
