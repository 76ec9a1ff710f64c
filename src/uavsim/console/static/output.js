// A command's last lines. While it runs they are followed, unless the reader has scrolled back.
export default {
  template: `<pre class="output mono" role="log" aria-live="off" aria-label="Output" tabindex="0">{{ text || (running ? "Nothing yet." : "It printed nothing.") }}</pre>`,
  props: { text: String, running: Boolean },
  mounted() {
    if (this.running) this.$el.scrollTop = this.$el.scrollHeight;
  },
  beforeUpdate() {
    const { scrollTop, clientHeight, scrollHeight } = this.$el;
    this.follows = (this.running || scrollTop > 0) && scrollTop + clientHeight > scrollHeight - 8;
  },
  updated() {
    if (this.follows) this.$el.scrollTop = this.$el.scrollHeight;
  },
};
