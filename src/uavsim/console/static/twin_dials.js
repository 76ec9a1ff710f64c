// A car's speed, engine speed and steering wheel, and its path from above.
const ARC = "M 26 84 A 40 40 0 1 1 94 84";

export default {
  template: `
    <div class="dials">
      <svg v-for="dial in dials" viewBox="0 8 120 96" role="img" :aria-label="dial.text + ' ' + dial.unit">
        <path :d="arc" stroke="var(--line)" stroke-width="7" />
        <path v-if="dial.share > 0" :d="arc" stroke="var(--accent)" stroke-width="7" pathLength="1"
          :stroke-dasharray="Math.min(dial.share, 1) + ' 2'" />
        <text x="60" y="68" class="figure">{{ dial.text }}</text>
        <text x="60" y="84">{{ dial.unit }}</text>
      </svg>
      <svg viewBox="0 8 120 96" role="img" :aria-label="'Steering wheel at ' + wheel + ' degrees'">
        <g :transform="'translate(60 50) rotate(' + wheel + ')'" stroke="var(--muted)" stroke-width="5">
          <circle r="29" /><path d="M-29 0H29M0 0V29" /><path d="M0 -27V-31" stroke="var(--accent)" />
        </g>
        <path d="M8 50l11-8v16z" :fill="now.turn & 1 ? 'var(--good)' : 'var(--line)'" />
        <path d="M112 50l-11-8v16z" :fill="now.turn & 2 ? 'var(--good)' : 'var(--line)'" />
        <text x="60" y="97">{{ Math.abs(wheel) }}° {{ wheel > 0 ? "right" : wheel < 0 ? "left" : "" }}</text>
      </svg>
      <svg viewBox="0 8 120 96" role="img" aria-label="The path from above">
        <polyline :points="plan.line" stroke="var(--muted)" stroke-width="1.5" />
        <circle :cx="plan.car[0]" :cy="plan.car[1]" r="4" :fill="now.braking ? 'var(--bad)' : 'var(--accent)'" />
        <text x="60" y="99">{{ plan.span }} m across</text>
      </svg>
    </div>`,
  props: { now: Object, path: Array },
  data: () => ({ arc: ARC }),
  computed: {
    wheel() {
      return Math.round(this.now.steering_wheel_deg);
    },
    dials() {
      const { speed_kmh, engine_rpm } = this.now;
      // A log without the engine's speed gives 0 too.
      return [
        { text: Math.round(speed_kmh), unit: "km/h", share: speed_kmh / 160 },
        { text: Math.round(engine_rpm) || "—", unit: "rpm", share: engine_rpm / 7000 },
      ];
    },
    plan() {
      const car = [this.now.east_m, this.now.north_m];
      const ends = (axis) => {
        const values = [...this.path, car].map((point) => point[axis]);
        return [Math.min(...values), Math.max(...values)];
      };
      const [[west, east], [south, north]] = [ends(0), ends(1)];
      const span = Math.max(east - west, north - south, 10);
      const place = ([x, y]) => [60 + ((x - (west + east) / 2) * 68) / span, 51 - ((y - (south + north) / 2) * 68) / span];
      return { line: this.path.map(place).join(" "), car: place(car), span: Math.round(span) };
    },
  },
};
