// A server on the official SDK that speaks only the new generation (2026-07-28).
// With `--http` it serves on loopback and prints its port; otherwise it uses stdio.

import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";

import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const text = (text) => ({ content: [{ type: "text", text }] });
let hasGrown = false;
let http;

function build() {
  const server = new McpServer({ name: "modern", version: "1" });
  const addGrown = () => server.registerTool("grown", {}, () => text("here"));
  const inputSchema = z.object({ to: z.int() });
  server.registerTool("count", { inputSchema }, async ({ to }, { mcpReq }) => {
    for (let progress = 1; progress <= to; progress++) {
      await mcpReq.notify({ method: "notifications/progress", params: { progressToken: mcpReq._meta.progressToken, progress } });
    }
    return text(`counted to ${to}`);
  });
  server.registerTool("hang", {}, async ({ mcpReq }) => {
    appendFileSync("journal", "hanging\n");
    await once(mcpReq.signal, "abort");
    appendFileSync("journal", "cancelled\n");
    return text("cancelled");
  });
  server.registerTool("grow", {}, () => {
    hasGrown = true;
    if (http) http.notify.toolsChanged();
    else addGrown();
    return text("grown");
  });
  if (hasGrown) addGrown();
  return server;
}

if (process.argv.includes("--http")) {
  http = createMcpHandler(build, { legacy: "reject" });
  const server = createServer(toNodeHandler(http));
  server.listen(0, "127.0.0.1", () => console.log(server.address().port));
} else {
  serveStdio(build, { legacy: "reject" });
}
