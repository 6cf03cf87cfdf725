#!/usr/bin/env node
// Starts the toolyard that npm installed for this platform, and stands in for it.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const { version, optionalDependencies } = require("./package.json");

const IS_WINDOWS = process.platform === "win32";
/** @type {NodeJS.Signals[]} */
const PASSED_ON = IS_WINDOWS
  ? ["SIGINT", "SIGBREAK", "SIGHUP"]
  : ["SIGINT", "SIGQUIT", "SIGHUP", "SIGTERM", "SIGUSR1", "SIGUSR2"];

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  fs.writeSync(2, `toolyard: ${message}\n`);
  process.exit(2);
}

/** @returns {boolean} */
function lacksGlibc() {
  if (process.platform !== "linux") return false;
  const report = /** @type {{header: {glibcVersionRuntime?: string}}} */ (process.report.getReport());
  return !report.header.glibcVersionRuntime;
}

/** @returns {string} */
function findProgram() {
  const platform = `${process.platform}-${process.arch}`;
  const name = `toolyard-${platform}`;
  try {
    return require.resolve(`${name}/toolyard${IS_WINDOWS ? ".exe" : ""}`);
  } catch {
    if (name in optionalDependencies && !lacksGlibc()) {
      fail(`its package ${name} is missing. Install toolyard again, with optional dependencies.`);
    }
    const offered = Object.keys(optionalDependencies).map((it) => it.slice("toolyard-".length));
    return fail(
      `there is no package for ${platform}${lacksGlibc() ? " without glibc" : ""}, only for ` +
        `${offered.join(", ")}. With Rust, you can build it from its source.`,
    );
  }
}

/**
 * npx keeps a package in a cache that may be emptied. These words fetch it again if need be.
 * pnpm keeps it in a folder that is named after its version, so these go through its link.
 * @returns {string[] | undefined}
 */
function lastingWords() {
  const project = path.resolve(__dirname, "../..");
  const keeper = path.basename(path.dirname(project));
  const link = path.resolve(project, "../../toolyard/toolyard.js");
  if (keeper === ".pnpm" && fs.existsSync(link)) return [process.execPath, link];
  if (keeper !== "_npx") return undefined;
  /** @type {{dependencies?: Record<string, string>}} */
  const { dependencies = {} } = require(path.join(project, "package.json"));
  const packages = Object.entries(dependencies).map(([name, source]) => {
    if (source.startsWith("file:")) return path.resolve(project, source.slice("file:".length));
    return /[:/]/.test(source) ? source : `${name}@${name === "toolyard" ? version : source}`;
  });
  const named = packages.map((it) => `--package=${it}`);
  const rest = packages.join() === `toolyard@${version}` ? packages : [...named, "toolyard"];
  // An address with a password in it must not end up in a project's files.
  const registry = process.env.npm_config_registry;
  const from = registry && !registry.includes("@") ? [`--registry=${registry}`] : [];
  // On Windows it is a batch file, which most clients cannot start by themselves.
  return [...(IS_WINDOWS ? ["cmd", "/c"] : []), "npx", "--yes", ...from, ...rest];
}

const words = lastingWords();
const env = { ...process.env, TOOLYARD_STARTED_BY: words && JSON.stringify(words) };
const program = findProgram();
const child = spawn(program, process.argv.slice(2), { stdio: "inherit", env });

for (const signal of PASSED_ON) {
  process.on(signal, () => {
    // A terminal has sent these to the child too, and a second one would cut its clean-up short.
    const isFromKeys = ["SIGINT", "SIGQUIT"].includes(signal) && require("node:tty").isatty(0);
    if (!IS_WINDOWS && !isFromKeys) child.kill(signal);
  });
}
child.on("error", (error) => fail(`cannot start ${program}: ${error.message}`));
child.on("exit", (status, signal) => {
  if (signal === null) process.exit(status);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
  // Node ignores some signals, such as SIGPIPE.
  process.exit(128 + os.constants.signals[signal]);
});
