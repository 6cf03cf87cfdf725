// The work itself, free of bindings so that Node can test it.

export function greeting(name) {
  return `Hello, ${name}!`;
}

export function countWords(text) {
  return text.split(/\s+/).filter(Boolean).length;
}
