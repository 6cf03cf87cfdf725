// An MCP server of the old generation that misbehaves on request. It uses no SDK, since an SDK
// would keep it from misbehaving. Its files are in the current folder.
//
//   --label TEXT    what `label` and `wait` answer
//   --gate FILE     start only once this file exists
//   --http PORT     serve HTTP on loopback, not stdio, and print the port
//   --token TEXT    over HTTP, require this bearer token
//   --stale STATUS  over HTTP, the status for an unknown session
//   --stubborn      survive SIGTERM and a closed stdin

import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";

const string = { type: "string" };
const { values: flags } = parseArgs({
  options: { label: string, gate: string, http: string, token: string, stale: string, stubborn: { type: "boolean" } },
});

const note = (line) => appendFileSync("journal", `${line}\n`);
const text = (text) => ({ content: [{ type: "text", text }] });
const object = (properties = {}, required = []) => ({ type: "object", properties, required });
const echo = (args) => text(JSON.stringify(args));

async function appears(file) {
  while (!existsSync(file)) await sleep(10);
}

const tools = {
  echo: { inputSchema: { type: "object" }, annotations: { readOnlyHint: true }, run: echo },
  label: { inputSchema: object(), run: () => text(flags.label ?? "") },
  pid: { inputSchema: object(), run: () => text(`${process.pid}`) },
  environment: { inputSchema: object(), run: () => echo(process.env) },
  die: { inputSchema: object(), run: () => process.exit(3) },
  flood: { inputSchema: object(), run: () => text("x".repeat(1 << 20)) },
  refuse: { inputSchema: object(), run: () => Promise.reject(new Error("not today")) },
  record: {
    inputSchema: object({ entry: string }, ["entry"]),
    run({ entry }) {
      note(`recorded ${entry}`);
      return text(entry);
    },
  },
  wait: {
    inputSchema: object({ gate: string }, ["gate"]),
    async run({ gate }, { id, notify, progressToken }) {
      waiting.set(id, gate);
      note(`waiting ${gate}`);
      await appears(gate);
      for (const progress of [1, 2, 3]) notify("notifications/progress", { progressToken, progress, total: 3 });
      return text(flags.label ?? "");
    },
  },
  grow: {
    inputSchema: object(),
    run(_, { notify }) {
      tools.grown = { inputSchema: object(), run: () => text("here") };
      delete tools.grow;
      notify("notifications/tools/list_changed");
      return text("grown");
    },
  },
  odd_content: { inputSchema: object(), run: () => ({ content: [{ type: "hologram" }, { type: "text", text: "plain" }] }) },
  no_schema: { run: echo },
  union: { inputSchema: { anyOf: [object({ id: { type: "integer" } }, ["id"]), object({ url: string }, ["url"])] }, run: echo },
  loose: {
    inputSchema: {
      ...object({ paths: { type: "array" }, limit: { $ref: "#/$defs/Limit" } }, ["paths"]),
      $defs: { Limit: { type: "integer", format: "uint64" } },
    },
    run: echo,
  },
  "files.read": { inputSchema: object(), run: () => text("dot") },
  "files/read": { inputSchema: object(), run: () => text("slash") },
  ["long".repeat(16) + "_a"]: { inputSchema: object(), run: () => text("a") },
  ["long".repeat(16) + "_b"]: { inputSchema: object(), run: () => text("b") },
};
const waiting = new Map();

const methods = {
  initialize: () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: "scripted", version: "1" },
  }),
  "tools/list"({ cursor = "0" } = {}) {
    const all = [...Object.entries(tools).map(([name, tool]) => ({ name, ...tool })), { description: "It has no name." }];
    const end = Number(cursor) + 6;
    return { tools: all.slice(Number(cursor), end), nextCursor: end < all.length ? `${end}` : undefined };
  },
  "tools/call": ({ name, arguments: args, _meta }, call) => tools[name].run(args, { ...call, ..._meta }),
  "notifications/cancelled": ({ requestId }) => note(`cancelled ${waiting.get(requestId)}`),
};

async function handle({ id, method, params }, send) {
  const notify = (method, params) => send({ jsonrpc: "2.0", method, params });
  const reply = (outcome) => id !== undefined && send({ jsonrpc: "2.0", id, ...outcome });
  if (!methods[method]) return reply({ error: { code: -32601, message: "no such method" } });
  try {
    reply({ result: await methods[method](params, { id, notify }) });
  } catch ({ message }) {
    reply({ error: { code: -32603, message } });
  }
}

function serveStdio() {
  console.log("Welcome to the scripted server!");
  console.log('{"level": "info", "message": "a log line that is JSON"}');
  const send = (message) => console.log(JSON.stringify(message));
  createInterface(process.stdin)
    .on("line", (line) => handle(JSON.parse(line), send))
    .on("close", () => flags.stubborn || process.exit());
}

function serveHttp() {
  const session = randomUUID();
  const server = createServer(async (request, response) => {
    const refuse = (status, headers = {}) => {
      response.writeHead(status, { "content-type": "application/json", ...headers });
      response.end(JSON.stringify({ jsonrpc: "2.0", id: null, error: { code: -32000, message: "refused" } }));
    };
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    if (pathname === "/moved") return refuse(307, { location: searchParams.get("to") });
    if (flags.token && request.headers.authorization !== `Bearer ${flags.token}`) {
      return refuse(401, { "www-authenticate": "Bearer" });
    }
    if (request.method === "DELETE") note("session ended");
    if (request.method !== "POST") return refuse(405);
    const message = JSON.parse(Buffer.concat(await request.toArray()));
    if (message.method !== "initialize" && request.headers["mcp-session-id"] !== session) {
      return refuse(request.headers["mcp-session-id"] ? Number(flags.stale ?? 404) : 400);
    }
    response.writeHead(message.id === undefined ? 202 : 200, { "content-type": "text/event-stream", "mcp-session-id": session });
    response.flushHeaders();
    await handle(message, (reply) => response.write(`data: ${JSON.stringify(reply)}\n\n`));
    response.end();
  });
  server.listen(Number(flags.http), "127.0.0.1", () => console.log(server.address().port));
}

if (flags.stubborn) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
}
note(`started ${process.pid}`);
if (flags.gate) await appears(flags.gate);
if (flags.http) serveHttp();
else serveStdio();
