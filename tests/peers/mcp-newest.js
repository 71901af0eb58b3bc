// An MCP server that speaks only the revisions that have no `initialize`.

import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

function makeServer() {
  const server = new McpServer({ name: "test", version: "1" });
  const inputSchema = z.object({ a: z.number(), b: z.number() });
  server.registerTool("add", { inputSchema }, ({ a, b }) => ({
    content: [{ type: "text", text: `${a + b}` }],
  }));
  return server;
}

serveStdio(makeServer, { legacy: "reject" });
