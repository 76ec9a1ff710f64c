// The clock of a playback. The video, if there is one, follows it, and so does the server.
const TICK_MS = 100;
const MOST_DRIFT_S = 0.3;

export default {
  template: `
    <div class="stack" style="gap: 8px">
      <video v-if="src" ref="video" class="film" :src="src" muted playsinline preload="auto"
        aria-label="The drive's video" @durationchange="filmed = $event.target.duration"
        @loadedmetadata="follow(0)" @seeked="follow(0.05)" />
      <div v-else-if="drawing" class="film empty" role="status">The video is still being drawn. It shows here when it is done.</div>
      <div class="line unbroken">
        <q-btn round unelevated dense color="primary" :icon="playing ? 'pause' : 'play_arrow'"
          :aria-label="playing ? 'Pause' : 'Play'" @click="toggle" />
        <div class="scrubber">
          <div class="marks">
            <i v-for="[at, text] in marks" :style="{ left: (100 * at) / duration + '%' }"
              :title="clock(at) + ' ' + text" @click="seek(at)" />
          </div>
          <input type="range" aria-label="Time" min="0" :max="duration" step="0.02"
            :value="time" :aria-valuetext="clock(time)" @input="seek(+$event.target.value)"
            @keydown.left.exact.prevent="seek(Math.max(time - 1, 0))" @keydown.right.exact.prevent="seek(Math.min(time + 1, duration))" />
        </div>
        <span class="mono" style="white-space: nowrap">{{ clock(time) }} / {{ clock(duration) }}</span>
        <q-select v-model="speed" :options="[0.25, 0.5, 1, 2, 4]" :option-label="(n) => n + '×'"
          class="q-ml-sm shrink-0" style="min-width: 52px" dense borderless options-dense aria-label="Playback speed" />
      </div>
      <div v-if="filmed < time + lead - 1" class="muted">
        The video is unfinished, and ends at {{ clock(Math.max(filmed - lead, 0)) }}.
      </div>
    </div>`,
  // lead is the video's time at the first frame. A mark is a time and a text, and a gap two times.
  props: { src: String, drawing: Boolean, duration: Number, lead: Number, marks: Array, gaps: Array },
  emits: ["moved"],
  data: () => ({ time: 0, playing: false, speed: 1, filmed: Infinity }),
  mounted() {
    this.timer = setInterval(this.tick, TICK_MS);
  },
  unmounted() {
    clearInterval(this.timer);
  },
  methods: {
    clock: (s) => `${Math.floor(s / 60)}:${(Math.floor((s % 60) * 10 + 1e-6) / 10).toFixed(1).padStart(4, "0")}`,
    toggle() {
      this.playing = !this.playing;
      this.seek(this.playing && this.time >= this.duration ? 0 : this.time);
    },
    seek(time) {
      this.time = time;
      this.tickedMs = performance.now();
      this.follow(0);
      this.$emit("moved", time);
    },
    tick() {
      if (!this.playing) return;
      const nowMs = performance.now();
      this.time = Math.min(this.time + ((nowMs - this.tickedMs) / 1000) * this.speed, this.duration);
      this.time = this.gaps?.find(([from, to]) => from < this.time && this.time < to)?.[1] ?? this.time;
      this.tickedMs = nowMs;
      this.playing = this.time < this.duration;
      this.follow(0);
      this.$emit("moved", this.time);
    },
    follow(slack) {
      const video = this.$refs.video;
      if (!video?.readyState || video.seeking) return;
      const wanted = Math.min(Math.max(this.time + this.lead, 0), video.duration);
      const allowed = this.playing ? MOST_DRIFT_S * Math.max(this.speed, 1) : slack;
      if (Math.abs(video.currentTime - wanted) > allowed) video.currentTime = wanted;
      video.playbackRate = this.speed;
      if (!this.playing || wanted >= video.duration) video.pause();
      else if (video.paused) video.play().catch(() => {}); // a pause may overtake it
    },
  },
};
