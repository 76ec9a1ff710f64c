// Sends a drive's files to the server, which feeds the twin with them.
const MORE = { task: "Task file", fixes: "GNSS fixes", dbc: "DBC file", mapping: "Signal mapping" };

export default {
  template: `
    <form class="stack" style="gap: 10px" @submit.prevent="send">
      <q-file v-model="files.log" outlined dense clearable label="Drive log" hint="CSV, JSONL or a CAN log, which needs its DBC file and mapping" />
      <div class="fields" style="--least: 150px">
        <q-file v-for="(label, name) in more" v-model="files[name]" outlined dense clearable :label="label" />
      </div>
      <div class="line">
        <q-btn type="submit" color="primary" unelevated no-caps icon="send" :loading="busy"
          :label="files.log ? 'Send the log' : 'Send the sample drive'" />
        <q-checkbox v-model="fast" dense label="As fast as the twin can" />
      </div>
      <div v-if="problem" class="remark" role="alert">{{ problem }}</div>
    </form>`,
  data: () => ({ more: MORE, files: {}, fast: false, busy: false, problem: "" }),
  methods: {
    async send() {
      if (this.busy) return;
      const body = new FormData();
      body.set("fast", this.fast);
      for (const [name, file] of Object.entries(this.files)) if (file) body.set(name, file);
      Object.assign(this, { busy: true, problem: "" });
      try {
        this.problem = (await (await fetch("/console/drive-log", { method: "POST", body })).json()).error;
      } catch {
        this.problem = "The upload was cut off. The files may have 1 GiB together.";
      }
      this.busy = false;
    },
  },
};
