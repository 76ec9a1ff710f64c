// Marks on the map that holds it. It is an element of its own so that only a changed layer is sent.
export default {
  render: () => null,
  inject: ["map"],
  props: { marks: Array, floor: Boolean },
  mounted() {
    this.$watch("marks", (marks) => this.map.setLayer(this, Vue.toRaw(marks)), { immediate: true });
  },
};
