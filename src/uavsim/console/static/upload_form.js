// Posts files to `url`. `main` is a field's name, label and hint, and `more` has other fields' labels by name.
export default {
  template: `
    <form class="stack w-full" style="gap: 10px" @submit.prevent="send">
      <q-file v-model="files[main[0]]" outlined dense clearable :multiple="multiple" :label="main[1]" :hint="main[2]" hide-bottom-space />
      <div v-if="more" class="fields" style="--least: 150px">
        <q-file v-for="(label, name) in more" v-model="files[name]" outlined dense clearable :label="label" />
      </div>
      <div class="line">
        <q-btn type="submit" color="primary" unelevated no-caps icon="upload" :loading="busy"
          :label="files[main[0]] ? action : (fallback ?? action)" :disable="!files[main[0]] && !fallback" />
        <q-checkbox v-model="ticked" dense :label="option" />
      </div>
      <div v-if="problem" class="remark" role="alert">{{ problem }}</div>
    </form>`,
  // `fallback` is the button's text without a main file, if it then works.
  props: { url: String, action: String, option: String, main: Array, more: Object, multiple: Boolean, fallback: String },
  emits: ["sent"],
  data: () => ({ files: {}, ticked: false, busy: false, problem: "" }),
  methods: {
    async send() {
      if (this.busy) return;
      const body = new FormData();
      body.set("option", this.ticked);
      for (const [name, files] of Object.entries(this.files)) for (const file of [files ?? []].flat()) body.append(name, file);
      Object.assign(this, { busy: true, problem: "" });
      try {
        this.problem = (await (await fetch(this.url, { method: "POST", body })).json()).error;
      } catch {
        this.problem = "The upload was cut off. The files may have 1 GiB together.";
      }
      this.busy = false;
      if (!this.problem) this.$emit("sent");
    },
  },
};
