import { css, fitted } from "/console/static/canvas.js";

const short = (value) => (value == null ? "—" : String(+value.toPrecision(3)));

export default {
  template: `
    <div class="plot">
      <div class="legend">
        <span v-for="(name, i) in names"><i :style="{ background: colour(i) }"></i>{{ name }}
          <b>{{ short(latest[i]) }}</b> {{ unit }}</span>
      </div>
      <canvas ref="canvas" role="img" :aria-label="'Plot of ' + names.join(', ')" :style="{ height: height + 'px' }"></canvas>
    </div>`,
  props: { names: Array, unit: String, span: Number, height: Number, colours: Array },
  data: () => ({ latest: [] }),
  created() {
    this.points = [];
  },
  mounted() {
    this.sizes = new ResizeObserver(() => this.draw());
    this.sizes.observe(this.$refs.canvas);
    this.$watch(() => Quasar.Dark.isActive, this.draw);
  },
  unmounted() {
    this.sizes.disconnect();
  },
  methods: {
    short,
    colour(index) {
      return this.colours[index % this.colours.length];
    },
    wipe() {
      this.points = this.latest = [];
      this.draw();
    },
    add(time, values) {
      const last = this.points.at(-1)?.[0];
      this.points = time < last ? [] : this.points.filter(([t]) => t >= time - this.span && t < time);
      this.points.push([time, values]);
      this.latest = values;
      if (!document.hidden) this.draw();
    },
    draw() {
      if (!this.$refs.canvas) return;
      const { pen, width, height } = fitted(this.$refs.canvas);
      const all = this.points.flatMap(([, values]) => values).filter(Number.isFinite);
      const most = Math.max(0, ...all), least = Math.min(0, ...all);
      const step = 10 ** Math.floor(Math.log10(Math.max(most - least, 0.001))) / 2;
      const low = Math.floor(least / step) * step;
      const high = most - least < 1e-6 ? 1 : Math.ceil(most / step) * step;
      const left = 38, end = this.points.at(-1)?.[0] ?? 0;
      const x = (time) => width - 2 - ((end - time) / this.span) * (width - left - 2);
      const y = (value) => 7 + ((high - value) / (high - low)) * (height - 26);
      Object.assign(pen, { font: "10px Roboto, sans-serif", textAlign: "right", textBaseline: "middle" });
      for (const value of [low, (low + high) / 2, high]) {
        pen.fillStyle = css("line");
        pen.fillRect(left, Math.round(y(value)), width, 1);
        pen.fillStyle = css("muted");
        pen.fillText(short(value), left - 5, y(value));
      }
      pen.fillText("now", width, height - 6);
      pen.textAlign = "left";
      pen.fillText(`−${this.span} s`, left, height - 6);
      Object.assign(pen, { lineWidth: 1.75, lineJoin: "round" });
      this.names.forEach((_, index) => {
        pen.beginPath();
        let joined = false;
        for (const [time, values] of this.points) {
          const known = Number.isFinite(values[index]);
          if (known) pen[joined ? "lineTo" : "moveTo"](x(time), y(values[index]));
          joined = known;
        }
        pen.strokeStyle = this.colour(index);
        pen.stroke();
      });
    },
  },
};
