// As much of the base's imports as the engine uses. toolyard's `javascript.rs` lists them.

declare module "toolyard:source/source@0.1.0" {
  export function read(): Uint8Array;
}

declare module "toolyard:plugin/answer@0.1.1" {
  const answer: import("../platform.ts").Platform["answer"];
  export = answer;
}

declare module "toolyard:plugin/system@0.1.1" {
  const system: import("../platform.ts").Platform["system"];
  export = system;
}

declare module "toolyard:plugin/camera@0.1.1" {
  const camera: import("../platform.ts").Platform["camera"];
  export = camera;
}

declare module "toolyard:plugin/files@0.1.1" {
  export class Walk {
    static start(path: string, options: { glob?: string; contentsUpTo?: bigint }): Walk;
    next(): import("../platform.ts").WalkEntry[];
    [Symbol.dispose](): void;
  }
}

declare module "wasi:cli/environment@0.2.0" {
  export function getEnvironment(): [string, string][];
  export function initialCwd(): string | undefined;
}

declare module "wasi:filesystem/preopens@0.2.0" {
  type Flags = Record<string, boolean>;

  interface Stat {
    type: string;
    size: bigint;
    dataModificationTimestamp?: { seconds: bigint; nanoseconds: number };
  }

  export interface Descriptor extends Disposable {
    openAt(pathFlags: Flags, path: string, openFlags: Flags, flags: Flags): Descriptor;
    read(length: bigint, offset: bigint): [Uint8Array, boolean];
    write(bytes: Uint8Array, offset: bigint): bigint;
    readDirectory(): Disposable & { readDirectoryEntry(): { name: string } | undefined };
    stat(): Stat;
    statAt(pathFlags: Flags, path: string): Stat;
    createDirectoryAt(path: string): void;
    removeDirectoryAt(path: string): void;
    unlinkFileAt(path: string): void;
    renameAt(from: string, folder: Descriptor, to: string): void;
  }

  export function getDirectories(): [Descriptor, string][];
}
