// An MCP server behind the official SDK's OAuth router, with instructions, a prompt and a look at the roots.
// It prints its address. Given an address itself, it is the user's browser instead.

import { randomUUID } from "node:crypto";

import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import {
  getOAuthProtectedResourceMetadataUrl,
  mcpAuthRouter,
} from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const clients = new Map();
if (process.env.KNOWN_PORT) {
  const redirect_uris = [`http://localhost:${process.env.KNOWN_PORT}/callback`];
  clients.set("known", { client_id: "known", client_secret: "hush", redirect_uris });
}
const challenges = new Map();
const sessions = new Map();
let tokens;
let refreshes = 0;

// The first token is about to expire, and each refresh token works once.
function issue(client, seconds) {
  const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
  tokens = {
    clientId: client.client_id,
    access_token,
    refresh_token,
    expiresAt: Date.now() / 1000 + seconds,
  };
  return { access_token, refresh_token, token_type: "Bearer", expires_in: seconds };
}

const provider = {
  clientsStore: {
    getClient: (id) => clients.get(id),
    registerClient: (client) => (clients.set(client.client_id, client), client),
  },
  async authorize(_, { codeChallenge, redirectUri, state }, response) {
    const code = randomUUID();
    challenges.set(code, codeChallenge);
    response.redirect(`${redirectUri}?${new URLSearchParams({ code, state, iss: provider.issuer })}`);
  },
  challengeForAuthorizationCode: async (_, code) => challenges.get(code),
  exchangeAuthorizationCode: async (client) => issue(client, 1),
  async exchangeRefreshToken(client, token) {
    if (token !== tokens.refresh_token) throw new InvalidGrantError("used");
    refreshes += 1;
    return issue(client, 3600);
  },
  async verifyAccessToken(token) {
    if (token !== tokens?.access_token) throw new InvalidTokenError("unknown");
    return { token, scopes: [], ...tokens };
  },
};

function makeServer() {
  const server = new McpServer({ name: "test", version: "1" }, { instructions: "Call status first." });
  server.registerTool("status", {}, async ({ requestId }) => {
    const { roots } = await server.server.listRoots(undefined, { relatedRequestId: requestId });
    return { content: [{ type: "text", text: `${refreshes} refreshes, in ${roots[0].uri}` }] };
  });
  server.registerPrompt("greet", { argsSchema: { who: z.string(), how: z.string() } }, ({ who, how }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Greet ${who} (${how}).` } }],
  }));
  return server;
}

async function handle(request, response) {
  let transport = sessions.get(request.headers["mcp-session-id"]);
  if (!transport) {
    const onsessioninitialized = (id) => sessions.set(id, transport);
    transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized });
    await makeServer().connect(transport);
  }
  await transport.handleRequest(request, response, request.body);
}

if (process.argv[2]) {
  console.log(await (await fetch(process.argv[2])).text());
} else {
  const app = createMcpExpressApp();
  const http = app.listen(0, "127.0.0.1", () => {
    const issuerUrl = new URL(`http://127.0.0.1:${http.address().port}`);
    const resourceServerUrl = new URL("/mcp", issuerUrl);
    const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(resourceServerUrl);
    provider.issuer = issuerUrl.href;
    app.use(mcpAuthRouter({ provider, issuerUrl, resourceServerUrl }));
    app.all("/mcp", requireBearerAuth({ verifier: provider, resourceMetadataUrl }), handle);
    console.log(resourceServerUrl.href);
  });
  process.stdin.on("end", () => process.exit()).resume();
}
