// The tools of wit/plugin.wit: an object for each interface, and a method for each function.

import { list, readText } from "#toolyard";

/** @satisfies {import("#tools").WordsTools} */
export const words = {
  greet(name) {
    return `Hello, ${name}!`;
  },

  countWords(folder) {
    const notes = list(folder).filter((name) => name.endsWith(".txt"));
    const text = notes.map((name) => readText(`${folder}/${name}`)).join("\n");
    return { files: notes.length, words: text.split(/\s+/).filter(Boolean).length };
  },
};
