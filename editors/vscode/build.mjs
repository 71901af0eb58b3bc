import { build } from "esbuild";

const shared = { bundle: true, minify: true, outdir: "dist", logLevel: "warning" };

await build({ ...shared, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] });
await build({ ...shared, entryPoints: ["webview/chat.ts", "webview/chat.css"], loader: { ".ttf": "file" } });
