// The client that the conformance suite tests: toolyard with the suite's server as its upstream,
// and a user who calls its tools and logs in when told to.
//
//   node conformance-user.mjs TOOLYARD URL

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const [toolyard, url] = process.argv.slice(2);
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const folder = resolve(mkdtempSync("user-"));
const oauth = { clientId: context.client_id, clientSecret: context.client_secret };
// A client id may be the address of a document, which only the authorisation server reads.
if (process.env.MCP_CONFORMANCE_SCENARIO === "auth/basic-cimd") oauth.clientId = "https://conformance-test.local/client-metadata.json";
writeFileSync(`${folder}/mcp.json`, JSON.stringify({ mcpServers: { up: { url, oauth } } }));

// The suite starts all of its scenarios at once, and one of them measures time. So users take turns.
for (;;) {
  try {
    mkdirSync("turn");
    break;
  } catch {
    await sleep(100);
  }
}
process.on("exit", () => rmdirSync("turn"));

async function run(...args) {
  const child = spawn(toolyard, [...args, "--mcp-config=mcp.json"], { cwd: folder, env: { TOOLYARD_HOME: `${folder}/home` } });
  const output = { stdout: "", stderr: "" };
  let visit;
  child.stdout.on("data", (text) => (output.stdout += text));
  child.stderr.on("data", (text) => {
    output.stderr += text;
    const page = output.stderr.match(/^(http:\/\/(localhost|127\.0\.0\.1):\S+)\n/m);
    if (page) visit ??= fetch(page[1]);
  });
  const [status] = await once(child, "close");
  await visit;
  console.error(args.join(" "), status, output.stderr);
  return { ...output, status };
}

let logins = 0;
async function loggedIn(...args) {
  for (;;) {
    const ran = await run(...args);
    if (ran.stderr.includes("is slow to start")) continue;
    if (!(ran.stdout + ran.stderr).includes("toolyard login") || ++logins > 3) return ran;
    if ((await run("login", "up")).status !== 0) process.exit(1);
  }
}

const example = ({ type }) => ({ string: "a", boolean: true, array: [], object: {} })[type] ?? 2;
const exampleFor = ({ properties, required = [] }) => Object.fromEntries(required.map((name) => [name, example(properties[name])]));
const listed = JSON.parse((await loggedIn("tools", "--json")).stdout).tools.filter(({ name }) => name.startsWith("up_"));
const calls = context.toolCalls?.map((call) => [`up_${call.name}`, call.arguments]) ?? listed.map((tool) => [tool.name, exampleFor(tool.inputSchema)]);
for (const [name, args] of calls) await loggedIn("call", name, "--args", JSON.stringify(args));
