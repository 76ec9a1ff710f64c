// node stream.js OPERATOR_URL CLIENT_ID
// Microsoft's client on an event stream, with no handlers. Prints each call that it had to refuse.
const { HttpTransportType, HubConnectionBuilder } = require("@microsoft/signalr");

const [base, clientId] = process.argv.slice(2);
const hub = new HubConnectionBuilder()
  .withUrl(`${base}/hub/telemetry`, { transport: HttpTransportType.ServerSentEvents })
  .configureLogging({ log: (_, text) => text.startsWith("No result given") && console.log("refused") })
  .build();
hub.start().then(() => hub.invoke("BindClient", clientId)).then(() => console.log("bound"));
