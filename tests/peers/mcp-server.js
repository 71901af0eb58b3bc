// An MCP server on the official SDK. It serves stdio, or with `http` a port that it prints.
// What it is told goes to the file that LOG names.

import { randomUUID } from "node:crypto";
import { appendFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const sessions = new Map();
const log = (line) => appendFileSync(process.env.LOG, `${line}\n`);
const text = (text) => ({ content: [{ type: "text", text }] });

const oddSchema = {
  $schema: "http://json-schema.org/draft-07/schema#",
  type: "object",
  anyOf: [{ properties: { $filter: { type: "string" } } }, { properties: { list: { type: "array" } } }],
};

function makeServer() {
  const server = new Server(
    { name: "test", version: "1" },
    { capabilities: { tools: { listChanged: true } } },
  );
  const tools = {
    echo: (given) => text(JSON.stringify(given)),
    "odd.name/x": (given) => text(JSON.stringify(given)),
    env: () => text(`${process.env.GIVEN} ${process.env.OPENAI_API_KEY}`),
    fail: () => ({ ...text("no such row"), isError: true }),
    raise: () => Promise.reject(new Error("broken inside")),
    large: ({ bytes }) => text("x".repeat(bytes)),
    mixed: (given) => ({
      content: [
        { type: "image", data: "AAAA", mimeType: "image/png" },
        { type: "resource", resource: { uri: "test://a", text: "inner" } },
      ],
      ...given,
    }),
    write: () => (writeFileSync("made", "x"), text("written")),
    hang: (_, { signal }) => (log("hanging"), new Promise(() => (signal.onabort = () => log("cancelled")))),
    crash: () => (sessions.size ? (sessions.clear(), text("forgot")) : process.exit(1)),
    grow: async () => {
      tools.grown = () => text("new");
      await server.sendToolListChanged();
      return text("grew");
    },
  };
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    const [names, start] = [Object.keys(tools), Number(params?.cursor ?? 0)];
    const describe = (name) => ({ name, inputSchema: name.includes(".") ? oddSchema : { type: "object" } });
    const isLast = start + 4 >= names.length;
    if (isLast) log(`listed ${names.length}`);
    return {
      tools: names.slice(start, start + 4).map(describe),
      nextCursor: isLast ? undefined : `${start + 4}`,
    };
  });
  server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) =>
    tools[params.name](params.arguments, extra),
  );
  return server;
}

if (process.argv[2] === "http") {
  const http = createServer(async (request, response) => {
    if (request.headers.authorization !== "Bearer token") {
      return response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    }
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport && request.headers["mcp-session-id"]) {
      const error = { jsonrpc: "2.0", error: { code: -32000, message: "No valid session ID" } };
      return response.writeHead(400, { "content-type": "application/json" }).end(JSON.stringify(error));
    }
    if (!transport) {
      const onsessioninitialized = (id) => sessions.set(id, transport);
      transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized });
      await makeServer().connect(transport);
    }
    await transport.handleRequest(request, response);
  });
  http.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
  process.stdin.on("end", () => process.exit()).resume();
} else {
  console.error("a word on stderr");
  await makeServer().connect(new StdioServerTransport());
}
