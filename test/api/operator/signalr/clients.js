// node clients.js OPERATOR_URL
// On each transport, two of Microsoft's clients bind and connect. Prints what they saw, as JSON.
const { HttpTransportType, HubConnectionBuilder, LogLevel } = require("@microsoft/signalr");

const base = process.argv[2];
const EVENTS = ["status", "sensorStatus", "sensorTelemetry", "incoming", "frame"];

async function api(method, path, clientId) {
  const query = new URLSearchParams({ clientId, runtimeMode: "unity-sim" });
  const reply = await fetch(`${base}/api/${path}?${query}`, { method });
  if (!reply.ok) throw new Error(`${path}: ${await reply.text()}`);
  return reply.json();
}

async function until(what, isTrue) {
  for (const deadline = Date.now() + 20000; !(await isTrue()); ) {
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${what}`);
    await new Promise((resolve) => setTimeout(resolve, 25));
  }
}

async function join(clientId, options) {
  const hub = new HubConnectionBuilder()
    .withUrl(`${base}/hub/telemetry`, options)
    .configureLogging(LogLevel.Warning)
    .build();
  const seen = {};
  const senders = new Set();
  for (const name of EVENTS) {
    hub.on(name, (payload) => {
      seen[name] ??= payload;
      senders.add(payload.clientId);
    });
  }
  await hub.start();
  await hub.invoke("BindClient", clientId);
  return { clientId, hub, seen, senders };
}

async function exercise(label, options) {
  const ann = await join(`анна-${label}`, options);
  const bob = await join(`bob-${label}`, options);
  await ann.hub.invoke("SubscribeFrames");
  await api("POST", "connection/connect", ann.clientId);
  await api("POST", "connection/connect", bob.clientId);
  await until(`${label} events`, () => EVENTS.every((name) => ann.seen[name]));
  await until(`${label} telemetry`, () => bob.seen.sensorTelemetry);
  // The hub answers in order, so anything sent by mistake has come before these answers.
  await ann.hub.invoke("UnsubscribeFrames");
  const refusal = await bob.hub.invoke("Nothing").catch((error) => error.message);

  const uis = async () => (await api("GET", "status", bob.clientId)).uiConnectedClients;
  const uisWhileBound = await uis();
  await Promise.all([ann.hub.stop(), bob.hub.stop()]);
  await until(`${label} to detach`, async () => (await uis()) === 0);
  await api("POST", "connection/disconnect", bob.clientId);
  await api("POST", "connection/disconnect", ann.clientId);
  const senders = [[...ann.senders], [...bob.senders]];
  return [label, { ann: ann.seen, bob: bob.seen, senders, refusal, uisWhileBound }];
}

Promise.all([
  exercise("WebSockets", { transport: HttpTransportType.WebSockets }),
  exercise("ServerSentEvents", { transport: HttpTransportType.ServerSentEvents }),
  exercise("LongPolling", { transport: HttpTransportType.LongPolling }),
  exercise("unnegotiated", { transport: HttpTransportType.WebSockets, skipNegotiation: true }),
]).then(
  (results) => process.stdout.write(JSON.stringify(Object.fromEntries(results)), process.exit),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);
