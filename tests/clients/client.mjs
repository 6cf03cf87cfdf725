// Makes calls through an official TypeScript client, and prints what came back as JSON.
// Usage: node client.mjs PLAN, where tests/e2e/mcp/official.rs says what PLAN holds.

const plan = JSON.parse(process.argv.at(-1));
const info = { name: "toolyard-test", version: "1" };
const capabilities = { elicitation: { form: {} } };
const questions = [];

function reply(request) {
  questions.push(request.params.message);
  return { action: "accept", content: {} };
}

// Version 1 of the SDK speaks the old generation, and its successor the new one.
async function oldGeneration() {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport: Stdio } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const { StreamableHTTPClientTransport: Http } = await import(
    "@modelcontextprotocol/sdk/client/streamableHttp.js"
  );
  const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(info, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, reply);
  return { client, Stdio, Http, call: (params, options) => client.callTool(params, undefined, options) };
}

async function newGeneration() {
  const { Client, StreamableHTTPClientTransport: Http } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport: Stdio } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client(info, { capabilities, versionNegotiation: { mode: { pin: plan.version } } });
  client.setRequestHandler("elicitation/create", reply);
  return { client, Stdio, Http, call: (params, options) => client.callTool(params, options) };
}

const { client, Stdio, Http, call } = await (plan.version < "2026" ? oldGeneration() : newGeneration());
const { server } = plan;
const transport = server.url
  ? new Http(new URL(server.url), { requestInit: { headers: { Authorization: `Bearer ${server.token}` } } })
  : new Stdio(server);
await client.connect(transport);

const tools = (await client.listTools()).tools.map((tool) => tool.name);
const results = [];
for (const params of plan.calls) {
  results.push(await call(params, { timeout: 300_000 }));
}
await client.close();
console.log(JSON.stringify({ tools, results, questions }));
