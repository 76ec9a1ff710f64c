// The browser's side of the frame.
import { isInField, keepFocus } from "/console/static/focus.js";
import { forgetText } from "/console/static/unsaved_texts.js";

const RESTARTED = "The server was restarted, and this tab is back on its simulator. If it started with a scene, that is playing.";
const RETURNED = "The connection was lost for a while, which ended this tab's driving and its autopilot.";
const GAMEPAD_MS = 40, STOP_BUTTON = 1; // the right-hand one
const LISTEN_MS = 250, SILENT = 8, DEAD = 24; // turns without a beat. A stalled socket says nothing by itself
const kept = () => JSON.parse(sessionStorage.getItem("uavsim-forms") ?? "{}");
const keep = (values) => sessionStorage.setItem("uavsim-forms", JSON.stringify(values));

export default {
  template: `
    <div v-if="reload && isBack" class="notice warn" role="alert">
      The server is back. This page loads anew, and is up to date, once the cursor is in no text field or you press Stop.
    </div>
    <div v-else-if="lost" class="notice warn" role="alert">
      The server is not answering, so this page is out of date. {{ stopping ? "Your Stop has not been confirmed. It is sent again as soon as the server answers." : "Stop cannot reach it." }}
      Driving by hand stops by itself. Missions and other automation may go on.
    </div>
    <div v-else-if="news" class="notice info" role="status">
      <span>{{ news }}</span>
      <q-btn flat dense no-caps label="Dismiss" @click="news = ''" />
    </div>`,
  props: { run: String },
  emits: ["moved", "stop"],
  data: () => ({ lost: false, reload: null, isBack: false, news: "", stopping: !!sessionStorage.getItem("uavsim-stopping") }),
  async mounted() {
    const lostRun = sessionStorage.getItem("uavsim-lost");
    if (lostRun) this.news = lostRun === this.run ? RETURNED : RESTARTED;
    sessionStorage.removeItem("uavsim-lost");

    const shade = localStorage.getItem("uavsim-shade");
    if (shade) Quasar.Dark.set(shade === "dark");
    window.toggleShade = () => {
      Quasar.Dark.toggle();
      localStorage.setItem("uavsim-shade", Quasar.Dark.isActive ? "dark" : "light");
    };

    addEventListener("popstate", () => this.$emit("moved", location.pathname + location.search));
    addEventListener("input", ({ target }) => target.dataset.kept && keep({ ...kept(), [target.dataset.kept]: target.value }), true);
    const onKey = (event) => {
      if (event.code !== "Space" || !event.shiftKey) return;
      if (isInField()) return;
      event.preventDefault();
      event.stopPropagation();
      if (event.type === "keydown" && !event.repeat) document.querySelector(".emergency").click();
    };
    addEventListener("keydown", onKey, true);
    addEventListener("keyup", onKey, true);
    addEventListener("click", ({ target }) => target.closest(".emergency") && this.setStopping(true), true);
    keepFocus();
    setInterval(this.hearGamepads, GAMEPAD_MS);
    setInterval(this.listen, LISTEN_MS);

    await this.$nextTick(); // NiceGUI opens its socket after its elements are mounted
    let leaving = false;
    addEventListener("beforeunload", () => {
      leaving = true;
      setTimeout(() => (leaving = false), 1000); // a download leaves the page open
    });
    window.socket.io.reconnectionDelayMax(1000);
    // NiceGUI answers these by loading the page anew, which would swallow what is being typed.
    for (const name of ["connect_error", "try_reconnect"]) {
      const usual = [...window.socket.listeners(name)];
      window.socket.off(name).on(name, (...details) => {
        this.reload = () => usual.forEach((listener) => listener(...details));
        this.isBack = name === "try_reconnect" || !window.socket.active;
        this.reloadUnlessTyping();
      });
    }
    window.socket.on("disconnect", () => {
      this.setLost(true);
      if (!leaving) sessionStorage.setItem("uavsim-lost", this.run);
    });
    // Clicks made meanwhile must not act when the link returns. A Stop does, through `name`.
    window.socket.io.on("open", () => window.did_handshake && (window.socket.sendBuffer = []));
    window.socket.on("connect", () => {
      if (!this.isBack) this.reload = null;
      this.silence = 0;
      this.setLost(false);
      sessionStorage.removeItem("uavsim-lost");
    });
  },
  methods: {
    hearGamepads() {
      const wasStopping = this.isStopping, pads = [...(navigator.getGamepads?.() ?? [])];
      this.isStopping = pads.some((pad) => pad?.mapping === "standard" && pad.buttons[STOP_BUTTON].pressed);
      if (this.isStopping && !wasStopping) document.querySelector(".emergency").click();
    },
    beat(serverS) {
      const heardMs = performance.now();
      window.serverNowS = () => serverS + (performance.now() - heardMs) / 1000; // behind by the link's delay
      this.silence = 0;
      this.setLost(false);
    },
    reloadUnlessTyping() {
      if (!this.reload || (isInField() && !this.stopping)) return;
      this.reload();
      this.reload = null;
    },
    listen() {
      this.reloadUnlessTyping();
      if (!window.socket.connected) return;
      if (++this.silence === SILENT) this.setLost(true);
      if (this.silence === DEAD) window.socket.io.engine.close(); // it then connects anew
    },
    setStopping(stopping) {
      this.stopping = stopping;
      sessionStorage.setItem("uavsim-stopping", stopping ? "yes" : "");
    },
    forgetText,
    setLost(lost) {
      this.lost = lost;
      document.body.classList.toggle("lost", lost);
    },
    push(address) {
      history.pushState(null, "", address);
      scrollTo(0, 0);
    },
    replace: (address) => history.replaceState(null, "", address),
    recall: () => [sessionStorage.getItem("uavsim-client"), kept()],
    name(client) {
      sessionStorage.setItem("uavsim-client", client);
      if (this.stopping) this.$emit("stop");
    },
    store(key, value, isUsual) {
      const input = document.querySelector(`:is(input, textarea)[data-kept="${CSS.escape(key)}"]`);
      if (input && input.value != (value ?? "")) return; // it was typed on since
      keep({ ...kept(), [key]: isUsual ? undefined : value });
    },
  },
};
