// server-everything over HTTP, for one client. Its own launcher would listen on every interface.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";

import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer as everything } from "@modelcontextprotocol/server-everything/dist/server/index.js";

const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
await everything().server.connect(transport);

const server = createServer((request, response) => transport.handleRequest(request, response));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
