// Sends a model straight to the operator API, which streams it to disk.
const KEPT = "uavsim-model-upload";

export default {
  template: `
    <form class="stack" style="gap: 10px" @submit.prevent="send">
      <q-file v-model="file" outlined dense accept=".onnx" label="ONNX file" :disable="busy"
        @update:model-value="suggest" @rejected="problem = 'A model should be an .onnx file.'">
        <template #prepend><q-icon name="attach_file" /></template>
      </q-file>
      <div class="fields" style="--least: 130px">
        <q-input v-model="name" outlined dense label="Name" :disable="busy" />
        <q-input v-model="version" outlined dense label="Version" :disable="busy" />
        <q-select v-model="scale" :options="scales" emit-value map-options outlined dense
          label="Pixel values" :disable="busy" />
      </div>
      <div class="line">
        <q-btn type="submit" color="primary" unelevated no-caps icon="upload" label="Upload"
          :disable="!file || busy" />
        <q-btn v-if="busy && share < 1" outline no-caps label="Cancel" @click="request.abort()" />
        <span v-if="busy" class="muted">
          {{ share < 1 ? Math.floor(share * 100) + "% sent" : "Trying the model…" }}
        </span>
      </div>
      <q-linear-progress v-if="busy" :value="share" :indeterminate="share >= 1" rounded size="6px"
        aria-label="Upload" />
      <div v-if="problem" class="remark" role="alert">{{ problem }}</div>
      <div v-if="news" class="remark" data-tone="good" role="status">{{ news }}</div>
    </form>`,
  emits: ["stored"],
  data: () => ({
    file: null, name: "", version: "", scale: "", busy: false, share: 0, problem: "", news: "",
    lastFile: "", lastName: "", ...JSON.parse(sessionStorage.getItem(KEPT)),
    scales: [
      { label: "From the file", value: "" },
      { label: "0 to 255", value: "0-255" },
      { label: "0 to 1", value: "0-1" },
    ],
  }),
  created() {
    const typed = () => JSON.stringify(this.$data, ["name", "version", "scale", "lastFile", "lastName"]);
    this.$watch(typed, (text) => sessionStorage.setItem(KEPT, text));
  },
  methods: {
    suggest(file) {
      this.problem = this.news = "";
      if (!file) return;
      // The same file again is the next version of its model. A name typed for this upload stays.
      if (file.name !== this.lastFile && this.name === this.lastName) {
        this.name = this.lastName = file.name.replace(/\.onnx$/i, "");
        Object.assign(this, { lastFile: "", version: "1", scale: this.lastFile ? "" : this.scale });
      }
      this.version ||= "1";
    },
    send() {
      if (!this.file || this.busy) return;
      const form = new FormData();
      form.set("name", this.name);
      form.set("version", this.version);
      if (this.scale) form.set("metadata", JSON.stringify({ inputScale: this.scale }));
      form.set("file", this.file);
      const request = (this.request = new XMLHttpRequest());
      Object.assign(this, { busy: true, share: 0, problem: "", news: "" });
      request.responseType = "json";
      request.upload.onprogress = (event) => (this.share = event.loaded / event.total);
      request.onloadend = () => (this.busy = false);
      request.onerror = () => (this.problem = "The upload was cut off. A model may have 2 GiB at most.");
      request.onload = () => {
        const reply = request.response;
        if (request.status !== 200) {
          this.problem = reply?.error ?? `The server answered ${request.status}.`;
          return;
        }
        this.news = [`Stored ${reply.name}:${reply.version}.`, ...reply.assumptions].join("\n");
        Object.assign(this, { lastFile: this.file.name, lastName: this.name, file: null });
        if (/^\d{1,9}$/.test(this.version)) this.version = String(+this.version + 1);
        this.$emit("stored");
      };
      request.open("POST", "/api/models/upload");
      request.send(form);
    },
  },
};
