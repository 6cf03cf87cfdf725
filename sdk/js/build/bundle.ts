// The author's code and its packages as one script, and the engine's as one module.

import { existsSync, readFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { join, relative } from "node:path";

import * as esbuild from "esbuild";

import { SCRIPT, type Tool } from "../source.ts";
import { lacking, withAdvice } from "./advice.ts";
import { missingTools } from "./methods.ts";
import { placesOf } from "./places.ts";
import { propertiesIn } from "./properties.ts";

const SDK = join(import.meta.dirname, "..");
const ENTRY = "toolyard-entry.js";
/** The bundle's parameter. */
const LINK = "__toolyard";
/** What componentize-js's SpiderMonkey is taken from. */
const TARGET = "firefox140";

const forTheEngine: esbuild.Plugin = {
  name: "toolyard",
  setup(build) {
    build.onLoad({ filter: /node\.ts$/ }, ({ path }) =>
      path === join(SDK, "node.ts")
        ? { contents: `export const { platform } = ${LINK};` }
        : undefined,
    );
    // Without its prefix, a module of Node's may be the name of a package that stands in for it.
    build.onResolve({ filter: /^node:/ }, async ({ path, kind, resolveDir }) => {
      const found = await build.resolve(path.slice("node:".length), { kind, resolveDir });
      return found.errors.length === 0
        ? { path: found.path, sideEffects: found.sideEffects }
        : undefined;
    });
  },
};

/** The plugin's source section. Undefined if the code has errors, which it prints. */
export async function bundleApp(
  app: string,
  tools: Record<string, Tool>,
): Promise<string | undefined> {
  const exported = [...new Set(Object.values(tools).map(({ path }) => path[0]))];
  const contents = `import { ${exported.map((name) => `${name} as _${name}`).join(", ")} } from "./${app}";
    ${LINK}.app = { ${exported.map((name) => `${name}: _${name}`).join(", ")} };
    ${LINK}.tools = ${JSON.stringify(tools)};`;
  const built = await esbuild
    .build({
      stdin: { contents, sourcefile: ENTRY, resolveDir: process.cwd() },
      bundle: true,
      // A module that imports and exports nothing is also the body of an async function.
      format: "esm",
      banner: { js: `(async function (${LINK}) { "use strict";` },
      footer: { js: "})" },
      supported: {
        "import-meta": false,
        "dynamic-import": false,
        hashbang: false,
        // A literal that may hold `\p{…}` becomes a call of `RegExp`, which the engine mends.
        "regexp-sticky-and-unicode-flags": false,
        "regexp-set-notation": false,
      },
      platform: "browser",
      // Packages name so their builds that need neither Node nor a page.
      conditions: ["worker", "module"],
      define: { global: "globalThis", "process.env.NODE_ENV": '"production"' },
      inject: dependsOn("buffer") ? [join(SDK, "build/buffer.js")] : [],
      target: TARGET,
      sourcemap: "external",
      sourcesContent: false,
      outfile: "bundle.js",
      write: false,
      logLevel: "silent",
      plugins: [forTheEngine],
    })
    .catch((failure: Partial<esbuild.BuildFailure>) => {
      if (failure.errors === undefined) throw failure;
      return { errors: failure.errors, warnings: failure.warnings ?? [], outputFiles: [] };
    });
  await report(built.warnings, "warning");
  await report(built.errors, "error");
  if (built.errors.length > 0) return undefined;

  const output = (ending: string) =>
    built.outputFiles.find(({ path }) => path.endsWith(ending))!.text;
  const script = output(".js");
  const missing = missingTools(script, tools).map((name) => lacking(app, name));
  await report(missing, "error");
  if (missing.length > 0) return undefined;

  const sdk = `${relative(process.cwd(), SDK).replaceAll("\\", "/")}/`;
  const places = placesOf(
    JSON.parse(output(".js.map")),
    (file) => file === ENTRY || file.startsWith(sdk),
  );
  const tables = [places, propertiesIn(script)].map((it) => JSON.stringify(it));
  return [...tables, script, `//# sourceURL=${SCRIPT}`].join("\n");
}

function dependsOn(name: string): boolean {
  const text = existsSync("package.json") ? readFileSync("package.json", "utf8").trim() : "";
  const { dependencies, devDependencies } = JSON.parse(text || "{}");
  return name in { ...dependencies, ...devDependencies };
}

async function report(
  messages: esbuild.PartialMessage[],
  kind: "error" | "warning",
): Promise<void> {
  const advised = messages.map((message) => withAdvice(message, ENTRY));
  const texts = await esbuild.formatMessages(advised, {
    kind,
    color: process.stderr.isTTY,
    terminalWidth: 120,
  });
  process.stderr.write(texts.join(""));
}

/** What componentize-js is to compile. It names that compiler's version, and so decides the base. */
export async function bundleEngine(): Promise<string> {
  const { outputFiles } = await esbuild.build({
    absWorkingDir: SDK,
    entryPoints: ["engine/main.ts"],
    bundle: true,
    format: "esm",
    external: ["toolyard:*", "wasi:*"],
    target: TARGET,
    write: false,
  });
  return `// For componentize-js ${compilerVersion()}\n${outputFiles[0]!.text}`;
}

function compilerVersion(): string {
  try {
    const manifest = findPackageJSON("@bytecodealliance/componentize-js", import.meta.url)!;
    return JSON.parse(readFileSync(manifest, "utf8")).version;
  } catch {
    return "from PATH";
  }
}
