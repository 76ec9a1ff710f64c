import { watch, world } from "/console/static/world.js";

export default {
  template: `
    <div class="view">
      <canvas ref="canvas" role="img" aria-label="The world in 3-D" @pointerdown="pressed = $event" @pointerup="release"></canvas>
      <div class="view-tools">
        <q-btn dense flat icon="add" aria-label="Zoom in" @click="scene?.zoom(1.4)" />
        <q-btn dense flat icon="remove" aria-label="Zoom out" @click="scene?.zoom(1 / 1.4)" />
        <q-btn dense flat icon="fit_screen" aria-label="Show everything" title="Show everything" @click="scene?.showAll()" />
      </div>
    </div>`,
  props: { hidden: Array, follow: Boolean, selected: String },
  emits: ["pick", "unsupported"],
  data: () => ({ scene: null, pressed: null }),
  async mounted() {
    const { canvas } = this.$refs, context = canvas.getContext("webgl2", { antialias: true });
    if (!context) return this.$emit("unsupported");
    this.$watch("selected", (agent) => (world.agent = agent), { immediate: true });
    const update = () => this.scene?.update(this.hidden, this.follow);
    this.$watch(() => [this.hidden, this.follow], update);
    const { Scene3d } = await import("/console/static/scene3d.js");
    if (!this.$refs.canvas) return;
    this.scene = Vue.markRaw(new Scene3d(canvas, context));
    this.sizes = new ResizeObserver(() => this.scene.resize(canvas.clientWidth, canvas.clientHeight));
    this.sizes.observe(canvas);
    this.unwatch = watch(update);
  },
  unmounted() {
    this.unwatch?.();
    this.sizes?.disconnect();
    this.scene?.close();
  },
  methods: {
    release({ offsetX, offsetY, clientX, clientY, target }) {
      if (!this.pressed || Math.hypot(clientX - this.pressed.clientX, clientY - this.pressed.clientY) > 4) return;
      const agent = this.scene?.agentAt(offsetX, offsetY, target.clientWidth, target.clientHeight);
      if (agent) this.$emit("pick", agent);
    },
  },
};
