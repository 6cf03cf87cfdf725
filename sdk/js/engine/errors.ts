// From whatever a tool throws to the text of its answer.

import { type Places, SCRIPT } from "../source.ts";
import { stringify } from "./values.ts";

const MOST_FRAMES = 8;
const MOST_CAUSES = 4;
const FRAME = new RegExp(`^(.*)@${SCRIPT}:(\\d+):(\\d+)$`);

export function explain(thrown: unknown, places: Places, depth = 0): string {
  if (!(thrown instanceof Error || Error.isError(thrown))) return describe(thrown);
  const lines = [`${thrown.name}: ${thrown.message}`, ...trace(String(thrown.stack ?? ""), places)];
  const causes: unknown[] =
    thrown instanceof AggregateError ? thrown.errors.slice(0, MOST_CAUSES) : [];
  if (thrown.cause !== undefined) causes.push(thrown.cause);
  if (depth < MOST_CAUSES) {
    lines.push(...causes.map((cause) => `Caused by ${explain(cause, places, depth + 1)}`));
  }
  return lines.join("\n");
}

function describe(thrown: unknown): string {
  if ((thrown ?? "") === "") return "The tool failed, and did not say why.";
  if (typeof thrown === "string") return thrown;
  try {
    return stringify(thrown);
  } catch {
    return String(thrown);
  }
}

/** Of a run of frames in packages only the first is kept, so that the author's own are not cut off. */
function trace(stack: string, places: Places): string[] {
  const frames: string[] = [];
  let wasInPackage = false;
  for (const frame of stack.split("\n")) {
    const [, name = "", line, column] = FRAME.exec(frame) ?? [];
    const place = line && locate(places, Number(line), Number(column));
    if (!place) continue;
    const isInPackage = place.startsWith("node_modules/");
    // The engine marks awaited and nameless functions with these signs.
    const plain = /^(?:async\*)?([^*/<]*)$/.exec(name)?.[1];
    if (!(isInPackage && wasInPackage))
      frames.push(`  at ${plain ? `${plain} (${place})` : place}`);
    wasInPackage = isInPackage;
    if (frames.length === MOST_FRAMES) break;
  }
  return frames;
}

/** Lines and columns count from 1. */
function locate({ files, lines }: Places, line: number, column: number): string | undefined {
  const marks = (lines[line - 1] ?? "").split(" ").map((mark) => mark.split(",").map(Number));
  const [, file = -1, original] = marks.findLast(([start = 0]) => start < column) ?? [];
  return files[file] && `${files[file]}:${original}`;
}
