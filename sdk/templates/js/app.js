// The tools of wit/plugin.wit: an object for each interface, and a method for each function.

import { Walk } from "toolyard:plugin/files@0.1.0";

import { countWords, greeting } from "./text.js";

export const words = {
  greet(name) {
    return greeting(name);
  },

  // A thrown string is the tool's error.
  countWords(folder) {
    // The engine has no file functions of its own, so the host walks the folder and reads.
    const walk = Walk.start(folder.path(), { glob: "*.txt", contentsUpTo: 1_000_000n });
    const count = { files: 0, words: 0 };
    for (let batch; (batch = walk.next()).length > 0; ) {
      for (const { path, contents } of batch) {
        if (contents === undefined) throw `${path} is too large`;
        count.files += 1;
        count.words += countWords(new TextDecoder().decode(contents));
      }
    }
    return count;
  },
};
