// An MCP server with its own OAuth authorisation server, on loopback. It prints its port, and notes
// each grant in the file `journal`. Whoever visits its login page has consented.
//
// A refresh token works once, and using it again ends the login. Its tool `expire` ends the access
// token, and `admin` needs a scope that is not suggested.
//
//   --client ID:SECRET   take only this client, and register none
//   --loose              stray from the RFCs, as some providers do

import { createHash, randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";

const { values: flags } = parseArgs({ options: { client: { type: "string" }, loose: { type: "boolean" } } });
const note = (line) => appendFileSync("journal", `${line}\n`);
const clients = new Map(flags.client ? [[flags.client.split(":")[0], {}]] : []);
const codes = new Map();
let origin;
let login = {};

function issue(scope) {
  login = { access: `access-${randomUUID()}`, refresh: randomUUID(), scope };
  const rest = flags.loose ? { expires_in: "3600", scope: [scope] } : { token_type: "Bearer", expires_in: 3600 };
  return [200, { access_token: login.access, refresh_token: login.refresh, ...rest }];
}

const routes = {
  "/.well-known/oauth-protected-resource/mcp": () => [
    200,
    { resource: `${origin}/mcp`, authorization_servers: [origin], scopes_supported: ["read"] },
  ],
  "/.well-known/oauth-authorization-server": () => [
    200,
    {
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      revocation_endpoint: `${origin}/revoke`,
      registration_endpoint: flags.client ? undefined : `${origin}/register`,
      code_challenge_methods_supported: ["S256"],
      token_endpoint_auth_methods_supported: [flags.client ? "client_secret_basic" : "none"],
    },
  ],
  "/register"({ body }) {
    const client_id = randomUUID();
    clients.set(client_id, JSON.parse(body));
    return [201, { ...(flags.loose ? {} : clients.get(client_id)), client_id }];
  },
  "/authorize"({ query }) {
    const client = clients.get(query.client_id);
    if (!client || client.redirect_uris?.includes(query.redirect_uri) === false) return [400, { error: "invalid_client" }];
    const code = randomUUID();
    codes.set(code, query);
    return [302, {}, { location: `${query.redirect_uri}?${new URLSearchParams({ code, state: query.state })}` }];
  },
  async "/token"({ body, headers }) {
    const form = Object.fromEntries(new URLSearchParams(body));
    const isKnown = flags.client ? headers.authorization === `Basic ${btoa(flags.client)}` : clients.has(form.client_id);
    if (!isKnown) return [401, { error: "invalid_client" }];
    if (form.resource !== `${origin}/mcp`) return [400, { error: "invalid_target" }];
    note(form.grant_type);
    if (form.grant_type === "refresh_token") {
      // Long enough for another process to want a token too.
      await sleep(1000);
      if (form.refresh_token === login.refresh) return issue(login.scope);
      login = {};
      return [400, { error: "invalid_grant" }];
    }
    const asked = codes.get(form.code);
    codes.delete(form.code);
    const challenge = createHash("sha256").update(form.code_verifier).digest("base64url");
    const isRight = asked?.code_challenge === challenge && asked.redirect_uri === form.redirect_uri;
    return isRight ? issue(asked.scope) : [400, { error: "invalid_grant" }];
  },
  "/revoke"({ body }) {
    if (new URLSearchParams(body).get("token") === login.refresh) note("revoked");
    login = {};
    return [200, {}];
  },
  "/mcp"({ body, headers }) {
    if (headers.authorization !== `Bearer ${login.access}`) return [401, {}, { "www-authenticate": "Bearer" }];
    if (!body) return [405, {}];
    const { id, method, params } = JSON.parse(body);
    if (id === undefined) return [202, {}];
    if (params?.name === "admin" && !login.scope.includes("admin")) {
      return [403, {}, { "www-authenticate": 'Bearer error="insufficient_scope", scope="admin"' }];
    }
    const result = {
      initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "authorising", version: "1" } },
      "tools/list": { tools: ["whoami", "expire", "end", "admin"].map((name) => ({ name, inputSchema: { type: "object" } })) },
      "tools/call": { content: [{ type: "text", text: `${login.scope} with ${login.access}` }] },
    }[method];
    if (params?.name === "expire") login.access = randomUUID();
    if (params?.name === "end") login = {};
    return [200, { jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "no such method" } }) }];
  },
};

const server = createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, origin);
  const body = Buffer.concat(await request.toArray()).toString();
  const asked = { body, headers: request.headers, query: Object.fromEntries(searchParams) };
  const [status, json, headers] = (await routes[pathname]?.(asked)) ?? [404, {}];
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(json));
});
server.listen(0, "127.0.0.1", () => {
  origin = `http://127.0.0.1:${server.address().port}`;
  console.log(server.address().port);
});
