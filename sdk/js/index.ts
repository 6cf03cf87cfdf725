// `#toolyard`: files, and the host's other services. `toolyard build` writes this folder anew.

import { platform } from "./node.ts";
import type { Stat, WalkEntry, WalkOptions } from "./platform.ts";

export type { Process, Stat, Stats, WalkEntry, WalkOptions } from "./platform.ts";

/** What a tool can tell its caller besides its return value. */
export const answer = platform.answer;
/** The machine's load. Needs `system`. */
export const system = platform.system;
/** The machine's camera. Needs `camera`. */
export const camera = platform.camera;

const REASONS: Record<string, string> = {
  EACCES: "permission denied",
  EEXIST: "it exists already",
  EISDIR: "it is a folder",
  ELOOP: "its links lead in a circle",
  ENAMETOOLONG: "its name is too long",
  ENOENT: "there is no such file or folder",
  ENOSPC: "the disk is full",
  ENOTDIR: "a file is in the place of a folder",
  ENOTEMPTY: "the folder is not empty",
};

/** A file operation that failed. */
export class FileError extends Error {
  override name = "FileError";
  /** As in Node, such as `ENOENT`. */
  readonly code: string;

  constructor(message: string, code: string) {
    super(message);
    this.code = code;
  }
}

function attempt<T>(action: string, operation: () => T): T {
  try {
    return operation();
  } catch (error) {
    const { code } = error as { code?: unknown };
    if (typeof code !== "string") throw error;
    throw new FileError(`cannot ${action}: ${REASONS[code] ?? code}`, code);
  }
}

export function readBytes(path: string): Uint8Array {
  return attempt(`read ${path}`, () => platform.read(path));
}

/** Fails if the file is not UTF-8. A byte order mark is kept, so that writing it back loses nothing. */
export function readText(path: string): string {
  const bytes = readBytes(path);
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw new FileError(`cannot read ${path}: it is not UTF-8 text`, "EILSEQ");
  }
}

/** Makes the file, or replaces its contents. Its folder must exist. */
export function writeBytes(path: string, bytes: Uint8Array, { append = false } = {}): void {
  if (!(bytes instanceof Uint8Array)) throw new TypeError("writeBytes takes a Uint8Array");
  attempt(`write ${path}`, () => platform.write(path, bytes, append));
}

/** Makes the file, or replaces its contents. Its folder must exist. */
export function writeText(path: string, text: string, { append = false } = {}): void {
  if (typeof text !== "string") throw new TypeError("writeText takes a string");
  writeBytes(path, new TextEncoder().encode(text), { append });
}

/** The names in a folder, sorted. */
export function list(folder: string): string[] {
  return attempt(`list ${folder}`, () => platform.list(folder)).sort();
}

/** Follows links. */
export function stat(path: string): Stat {
  return attempt(`look at ${path}`, () => platform.stat(path, true));
}

/** Fails where the call may not look, as that is no answer. */
export function exists(path: string): boolean {
  try {
    stat(path);
    return true;
  } catch (error) {
    if (error instanceof FileError && ["ENOENT", "ENOTDIR"].includes(error.code)) return false;
    throw error;
  }
}

/** Makes a folder and those above it, unless they are there. */
export function mkdir(folder: string): void {
  if (exists(folder) && stat(folder).isDirectory) return;
  const parent = folder.replace(/\/*[^/]*\/*$/, "");
  if (parent !== "" && !exists(parent)) mkdir(parent);
  attempt(`make ${folder}`, () => platform.makeFolder(folder));
}

/** Removes a file, a link or an empty folder; with `recursive`, also a folder with all that is in it. */
export function remove(path: string, { recursive = false } = {}): void {
  // With a slash at its end, a link would stand for the folder that it leads to.
  const entry = path.replace(/(?<=[^/])\/+$/, "");
  const { isDirectory } = attempt(`remove ${path}`, () => platform.stat(entry, false));
  if (isDirectory && recursive) {
    for (const name of list(entry)) remove(`${entry}/${name}`, { recursive });
  }
  attempt(`remove ${path}`, () => platform.remove(entry, isDirectory));
}

/** Replaces a file that is at `to`. */
export function rename(from: string, to: string): void {
  attempt(`rename ${from} to ${to}`, () => platform.rename(from, to));
}

/** The files below a folder, sorted, less those that `.gitignore` names. The host does the work. */
export function walk(folder: string, options: WalkOptions = {}): Iterable<WalkEntry> {
  return platform.walk(folder, options);
}
