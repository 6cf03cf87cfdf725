// The one fixture of the conformance suite that cannot be a plugin: a tool that changes the list.
// toolyard runs this as an upstream server, and passes the change on.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const server = new McpServer({ name: "changing", version: "1" });
const done = { content: [{ type: "text", text: "Done." }] };
let added = 0;

server.registerTool("trigger_tool_change", { description: "Adds a tool." }, () => {
  added += 1;
  server.registerTool("added_" + added, { description: "Does nothing." }, () => done);
  return done;
});
await server.connect(new StdioServerTransport());
