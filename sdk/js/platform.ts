// What `#toolyard` stands on: `engine/host.ts` in a plugin, and `node.ts` in a test.

export interface Stat {
  isFile: boolean;
  isDirectory: boolean;
  /** In bytes. */
  size: number;
  modified: Date;
}

export interface WalkOptions {
  /** Only files that match. A glob without a slash matches the name at any depth. */
  glob?: string;
  /** Files of up to this many bytes come with their contents. */
  contentsUpTo?: number;
}

export interface WalkEntry {
  /** Relative to the workspace, or absolute for a file outside it. */
  path: string;
  contents?: Uint8Array;
}

export interface Answer {
  addImage(data: Uint8Array, mimeType: string): void;
  addAudio(data: Uint8Array, mimeType: string): void;
  addTextResource(uri: string, mimeType: string | undefined, text: string): void;
  addBlobResource(uri: string, mimeType: string | undefined, data: Uint8Array): void;
  /** Reports how far the call has come. `done` should grow with each report. */
  progress(done: number, total?: number, message?: string): void;
  /** Writes a line to the host's log. */
  log(level: "debug" | "info" | "warn" | "error", message: string): void;
}

/** Sizes are in bytes. */
export interface Stats {
  os: string;
  cpuCount: number;
  cpuPercent: number;
  loadAverage?: [number, number, number];
  memoryTotal: bigint;
  memoryUsed: bigint;
  swapTotal: bigint;
  swapUsed: bigint;
  uptimeSeconds: bigint;
  disks: { mountPoint: string; total: bigint; available: bigint }[];
}

export interface Process {
  pid: number;
  name: string;
  cpuPercent: number;
  memory: bigint;
}

/** A file operation throws an error with Node's `code`. */
export interface Platform {
  read(path: string): Uint8Array;
  write(path: string, bytes: Uint8Array, append: boolean): void;
  list(folder: string): string[];
  stat(path: string, followsLinks: boolean): Stat;
  makeFolder(path: string): void;
  remove(path: string, isFolder: boolean): void;
  rename(from: string, to: string): void;
  walk(folder: string, options: WalkOptions): Iterable<WalkEntry>;
  answer: Answer;
  system: { getStats(): Stats; listProcesses(): Process[] };
  camera: { capture(): Uint8Array };
}
