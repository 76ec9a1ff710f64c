// The 16×8 matrix. A frame is one byte a column, with bit 0 at the top.
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export default {
  template: `
    <div class="leds" role="grid" aria-label="LED matrix" @keydown="move">
      <div v-for="(_, row) in 8" role="row">
        <button v-for="(_, column) in 16" role="gridcell" :aria-label="'Column ' + (column + 1) + ', row ' + (row + 1)"
          :aria-selected="Boolean(columns[column] >> row & 1)" :tabindex="column === at[0] && row === at[1] ? 0 : -1"
          @click="flip(column, row)"></button>
      </div>
    </div>`,
  props: { frame: String },
  emits: ["draw"],
  data: () => ({ columns: [], at: [0, 0] }),
  watch: {
    frame: {
      immediate: true,
      handler(hex) {
        this.columns = hex.match(/../g).map((byte) => parseInt(byte, 16));
      },
    },
  },
  methods: {
    flip(column, row) {
      this.at = [column, row];
      this.columns[column] ^= 1 << row;
      this.$emit("draw", this.columns.map((byte) => byte.toString(16).padStart(2, "0")).join(""));
    },
    move(event) {
      if (!MOVES[event.code]) return;
      event.preventDefault();
      const [right, down] = MOVES[event.code];
      this.at = [(this.at[0] + right + 16) % 16, (this.at[1] + down + 8) % 8];
      this.$el.children[this.at[1]].children[this.at[0]].focus();
    },
  },
};
