// A text that the browser owns. The server reads it and marks its lines, and never echoes it.
import * as CM from "nicegui-codemirror";
import { forgetText, keepText, unsavedText } from "/console/static/unsaved_texts.js";

const SETTLE_MS = 400, MOST_BYTES = 400_000; // two copies have to fit one message of the socket
const setMarks = CM.StateEffect.define();
const marks = CM.StateField.define({
  create: () => CM.Decoration.none,
  update: (set, change) => change.effects.find((effect) => effect.is(setMarks))?.value ?? set.map(change.changes),
  provide: (field) => CM.EditorView.decorations.from(field),
});
// Also when that Escape closes a list of completions.
const escaping = CM.EditorView.domEventObservers({ keydown: ({ key }, view) => key === "Escape" && view.setTabFocusMode(2000) });

export default {
  template: `<div class="editor"></div>`,
  props: { label: String },
  emits: ["changed"],
  mounted() {
    const typed = CM.EditorView.updateListener.of((update) => update.docChanged && this.changed());
    const named = CM.EditorView.contentAttributes.of({ "aria-label": this.label, tabindex: "0" });
    this.language = new CM.Compartment();
    const extensions = [CM.basicSetup, escaping, CM.keymap.of([CM.indentWithTab]), marks, typed, named, this.language.of([])];
    this.view = new CM.EditorView({ parent: this.$el, extensions });
    this.revision = 0;
    window.socket.on("connect", this.announce);
    addEventListener("pagehide", this.keep); // another tab may have replaced what closed ones leave
  },
  unmounted() {
    window.socket.off("connect", this.announce);
    removeEventListener("pagehide", this.keep);
    clearTimeout(this.settling);
    this.view.destroy();
  },
  methods: {
    text() {
      return this.view.state.doc.toString();
    },
    setText(text, annotations = []) {
      if (text !== this.text()) this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert: text }, annotations });
    },
    async colour(file) {
      const name = /\.py$/i.test(file) ? "Python" : /\.(urdf|sdf)$/i.test(file) ? "XML" : "YAML";
      const language = await CM.languages.find((one) => one.name === name).load();
      const indent = CM.indentUnit.of(name === "Python" ? "    " : "  ");
      this.view.dispatch({ effects: this.language.reconfigure([language, indent]) });
    },
    open(file, onDisk) {
      this.colour(file);
      const { text = onDisk, base = onDisk } = unsavedText(file);
      this.setText(text, CM.Transaction.addToHistory.of(false));
      Object.assign(this, { file, base: text === onDisk ? onDisk : base, kept: text });
      this.keep();
      this.announce();
    },
    // What was typed since the server read `revision` stays. With none, it goes.
    adopt(file, onDisk, revision) {
      this.forget();
      Object.assign(this, { file, base: onDisk });
      if ((revision ?? this.revision) === this.revision) this.setText(onDisk);
      this.keep();
    },
    read() {
      const { revision, base } = this, text = this.text();
      const fits = [text, base].every((one) => new Blob([JSON.stringify(one)]).size <= MOST_BYTES);
      return fits ? [text, base, revision] : [null, null, revision];
    },
    mark(revision, lines, reveal) {
      if (revision !== this.revision) return;
      const { doc } = this.view.state;
      const ranges = lines.map(([line, kind]) => CM.Decoration.line({ class: kind }).range(doc.line(Math.min(line, doc.lines)).from));
      const scrolls = reveal && ranges.length ? [CM.EditorView.scrollIntoView(ranges[0].from, { y: "center" })] : [];
      this.view.dispatch({ effects: [setMarks.of(CM.Decoration.set(ranges, true)), ...scrolls] });
    },
    changed() {
      this.revision++;
      if (!this.file) return;
      this.keep();
      clearTimeout(this.settling);
      this.settling = setTimeout(this.announce, SETTLE_MS);
    },
    announce() {
      this.$emit("changed");
    },
    keep() {
      const text = this.text();
      if (!this.file || text === this.base) return this.forget();
      try {
        keepText(this.file, text, this.base, this.kept);
        this.kept = text;
      } catch {
        if (!this.isFull) Quasar.Notify.create({ type: "warning", message: "The browser has no room to keep this text. Save it before you leave." });
        this.isFull = true;
      }
    },
    forget() {
      if (this.kept !== undefined) forgetText(this.file, this.kept);
    },
  },
};
