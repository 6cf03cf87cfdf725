// `#toolyard`'s platform in a plugin: the host's interfaces.

import * as answer from "toolyard:plugin/answer@0.1.1";
import * as camera from "toolyard:plugin/camera@0.1.1";
import { Walk } from "toolyard:plugin/files@0.1.1";
import * as system from "toolyard:plugin/system@0.1.1";
import { initialCwd } from "wasi:cli/environment@0.2.0";
import { type Descriptor, getDirectories } from "wasi:filesystem/preopens@0.2.0";

import type { Platform } from "../platform.ts";
import { adopted, adopting } from "./adopt.ts";

const CHUNK = 1 << 20;
const FOLLOW = { symlinkFollow: true };
/** WASI's names for errors, and Node's. */
const CODES: Record<string, string> = {
  access: "EACCES",
  busy: "EBUSY",
  "cross-device": "EXDEV",
  exist: "EEXIST",
  "insufficient-space": "ENOSPC",
  invalid: "EINVAL",
  "is-directory": "EISDIR",
  loop: "ELOOP",
  "name-too-long": "ENAMETOOLONG",
  "no-entry": "ENOENT",
  "not-directory": "ENOTDIR",
  "not-empty": "ENOTEMPTY",
};

let start: { root: Descriptor; cwd: string } | undefined;

/** Once a guest has asked where it is, the host's folder `.` takes any path from the root. */
function at<T>(path: string, operation: (root: Descriptor, path: string) => T): T {
  if (typeof path !== "string") throw new TypeError(`a path is a string, not ${typeof path}`);
  start ??= {
    cwd: initialCwd() ?? "",
    root: getDirectories().find(([, name]) => name === ".")![0],
  };
  const whole = path === "" || path.startsWith("/") ? path : `${start.cwd}/${path}`;
  try {
    return operation(start.root, whole.replace(/^\/+$/, ".").replace(/^\/+/, ""));
  } catch (error) {
    const { payload } = error as { payload?: string };
    throw payload === undefined
      ? error
      : Object.assign(new Error(payload), { code: CODES[payload] ?? "EIO" });
  }
}

/** A call may hold only so many handles, and the collector would come too late. */
function closing<Handle extends Disposable, T>(handle: Handle, use: (handle: Handle) => T): T {
  try {
    return use(handle);
  } finally {
    close(handle);
  }
}

function close(handle: Disposable): void {
  handle[Symbol.dispose ?? Symbol.for("dispose")]();
}

function readAll(file: Descriptor): Uint8Array {
  const bytes = new Uint8Array(Number(file.stat().size));
  for (let done = 0; ;) {
    const [chunk] = file.read(BigInt(Math.min(CHUNK, bytes.length - done)), BigInt(done));
    if (chunk.length === 0) return bytes.subarray(0, done);
    bytes.set(chunk, done);
    done += chunk.length;
  }
}

function writeAll(file: Descriptor, bytes: Uint8Array, offset: bigint): void {
  for (let done = 0; done < bytes.length;) {
    done += Number(file.write(bytes.subarray(done, done + CHUNK), offset + BigInt(done)));
  }
}

function names(folder: Descriptor): string[] {
  return closing(folder.readDirectory(), (entries) => {
    const found = [];
    for (let entry; (entry = entries.readDirectoryEntry());) found.push(entry.name);
    return found;
  });
}

export const platform: Platform = {
  read: (path) =>
    at(path, (root, it) => closing(root.openAt(FOLLOW, it, {}, { read: true }), readAll)),
  write: (path, bytes, append) =>
    at(path, (root, it) => {
      const opened = root.openAt(FOLLOW, it, { create: true, truncate: !append }, { write: true });
      closing(opened, (file) => writeAll(file, bytes, append ? file.stat().size : 0n));
    }),
  list: (path) =>
    at(path, (root, it) =>
      closing(root.openAt(FOLLOW, it, { directory: true }, { read: true }), names),
    ),
  stat(path, symlinkFollow) {
    const found = at(path, (root, it) => root.statAt({ symlinkFollow }, it));
    const { seconds = 0n, nanoseconds = 0 } = found.dataModificationTimestamp ?? {};
    return {
      isFile: found.type === "regular-file",
      isDirectory: found.type === "directory",
      size: Number(found.size),
      modified: new Date(Number(seconds) * 1e3 + nanoseconds / 1e6),
    };
  },
  makeFolder: (path) => at(path, (root, it) => root.createDirectoryAt(it)),
  remove: (path, isFolder) =>
    at(path, (root, it) => (isFolder ? root.removeDirectoryAt(it) : root.unlinkFileAt(it))),
  rename: (from, to) =>
    at(from, (root, old) =>
      root.renameAt(
        old,
        root,
        at(to, (_, it) => it),
      ),
    ),
  *walk(folder, { glob, contentsUpTo }) {
    const limit = contentsUpTo === undefined ? undefined : BigInt(contentsUpTo);
    let walk!: Walk;
    adopting(() => void (walk = Walk.start(folder, { glob, contentsUpTo: limit })));
    try {
      for (let batch; (batch = adopting(() => walk.next())).length > 0;) yield* batch;
    } finally {
      close(walk);
    }
  },
  answer: adopted(answer),
  system: adopted(system),
  camera: adopted(camera),
};
