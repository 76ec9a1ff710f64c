// A command's last lines. It follows them, unless the reader has scrolled back.
export default {
  template: `<pre class="output mono" role="log" aria-live="off" aria-label="Output" tabindex="0">{{ text || "Nothing yet." }}</pre>`,
  props: { text: String },
  beforeUpdate() {
    const { scrollTop, clientHeight, scrollHeight } = this.$el;
    this.follows = scrollHeight > clientHeight && scrollTop + clientHeight > scrollHeight - 8;
  },
  updated() {
    if (this.follows) this.$el.scrollTop = this.$el.scrollHeight;
  },
};
