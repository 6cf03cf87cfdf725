// Stands in for the host under `node --test`. The bundle has the engine's platform in its place.

import fs from "node:fs";

import type { Platform } from "./platform.ts";

function ignore(): void {}

function lacking(name: string): () => never {
  return () => {
    throw new Error(`\`${name}\` needs the host, and has no stand-in under Node`);
  };
}

export const platform: Platform = {
  read: (path) => new Uint8Array(fs.readFileSync(path)),
  write: (path, bytes, append) => fs.writeFileSync(path, bytes, { flag: append ? "a" : "w" }),
  list: (folder) => fs.readdirSync(folder),
  stat(path, followsLinks) {
    const found = followsLinks ? fs.statSync(path) : fs.lstatSync(path);
    const { size, mtime: modified } = found;
    return { isFile: found.isFile(), isDirectory: found.isDirectory(), size, modified };
  },
  makeFolder: (path) => fs.mkdirSync(path),
  remove: (path, isFolder) => (isFolder ? fs.rmdirSync(path) : fs.unlinkSync(path)),
  rename: (from, to) => fs.renameSync(from, to),
  walk: lacking("walk"),
  answer: {
    addImage: ignore,
    addAudio: ignore,
    addTextResource: ignore,
    addBlobResource: ignore,
    progress: ignore,
    log: ignore,
  },
  system: { getStats: lacking("system"), listProcesses: lacking("system") },
  camera: { capture: lacking("camera") },
};
