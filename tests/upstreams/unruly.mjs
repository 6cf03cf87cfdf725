// An MCP server that writes its answers by hand, so that they can be broken. It notes each call in
// the file `journal`, in the current folder.
//
//   --http json|events   serve HTTP on loopback with this kind of body, and print the port
//   --pages KIND         `empty`: the cursor of page 2 is ""; `last`: "" ends the list; `endless`

import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";

const { values: flags } = parseArgs({ options: { http: { type: "string" }, pages: { type: "string" } } });

const answer = (id, result) => JSON.stringify({ jsonrpc: "2.0", id, result });
const text = (text) => ({ content: [{ type: "text", text }] });
const string = { type: "string" };
const rows = Array.from({ length: 7000 }, (_, row) => `row ${row}`);

const lines = {
  fine: (id) => answer(id, text("fine")),
  half_character: (id) => answer(id, text("cut \ud83d")),
  broken_off: (id) => answer(id, text("never ends")).slice(0, -9),
  broken_before_id: () => '{"jsonrpc":"2.0","result":{"content":[',
  not_a_number: (id) => `{"result":{"structuredContent":{"x":NaN}},"jsonrpc":"2.0","id":${id}}`,
  no_result: (id) => JSON.stringify({ jsonrpc: "2.0", id }),
  bare_result: (id) => answer(id, 42),
  oversized: (id) => answer(id, text("x".repeat(17 << 20))),
  large_record: (id) => answer(id, { content: [], structuredContent: { rows, total: rows.length } }),
  large_file: (id) => answer(id, { content: [], structuredContent: { file: "QUJD".repeat(20000) } }),
  id_as_text: (id) => answer(`${id}`, text("fine")),
  null_error: (id) => JSON.stringify({ jsonrpc: "2.0", id, result: text("fine"), error: null }),
  calls: (id, args) => answer(id, text(JSON.stringify(args))),
  overload: (id) => answer(id, text("served")),
};
const schemas = {
  large_file: { outputSchema: { type: "object", properties: { file: { type: "string", pattern: "^[A-Z]*$" } } } },
  large_record: {
    outputSchema: {
      type: "object",
      properties: { rows: { type: "array", items: string }, total: { type: "integer" } },
      required: ["rows", "total"],
      additionalProperties: false,
    },
  },
  calls: {
    inputSchema: {
      type: "object",
      properties: {
        "StartTime<": string,
        "StartTime>": string,
        "page-size": { type: "integer", maximum: 2 ** 64 },
        filter: { type: "object", properties: { $top: { type: "integer" } } },
      },
      required: ["StartTime<"],
    },
  },
};
const tools = Object.keys(lines).map((name) => ({ name, inputSchema: { type: "object" }, ...schemas[name] }));

function page(cursor) {
  if (flags.pages === "endless") return { tools: [], nextCursor: `${Number(cursor ?? 0) + 1}` };
  if (flags.pages === "last") return { tools, nextCursor: "" };
  if (flags.pages !== "empty") return { tools };
  return cursor === "" ? { tools: tools.slice(1) } : { tools: tools.slice(0, 1), nextCursor: "" };
}

function lineFor({ id, method, params }) {
  if (id === undefined) return undefined;
  if (method === "tools/list") return answer(id, page(params?.cursor));
  if (method === "tools/call") return lines[params.name](id, params.arguments);
  if (method !== "initialize") return JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32601, message: "no such method" } });
  const serverInfo = { name: "unruly" };
  return answer(id, { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo, instructions: "Mind the gap." });
}

if (flags.http) {
  let overloads = 1;
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = JSON.parse(Buffer.concat(await request.toArray()));
    appendFileSync("journal", `${message.params?.name ?? message.method}\n`);
    if (message.params?.name === "overload" && overloads-- > 0) return response.writeHead(429, { "retry-after": "3" }).end();
    const line = lineFor(message);
    if (!line || message.params?.arguments?.silent) return response.writeHead(202).end();
    if (flags.http === "json") return response.writeHead(200, { "content-type": "application/json" }).end(line);
    // The stream stays open, so nothing but the event itself can end the wait.
    response.writeHead(200, { "content-type": "text/event-stream" }).write(`data: ${line}\n\n`);
  });
  server.listen(0, "127.0.0.1", () => console.log(server.address().port));
} else {
  createInterface(process.stdin).on("line", (input) => {
    const message = JSON.parse(input);
    if (message.params?.arguments?.endless) return void process.stdout.write(`{"result":{"text":"${"x".repeat(65 << 20)}`);
    const line = lineFor(message);
    if (line) console.log(line);
  });
}
