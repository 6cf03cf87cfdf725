// `toolyard build` runs this in a project. It is JavaScript so that an old Node can say what is wrong.

if (process.features.typescript) {
  await import("./build.ts");
} else {
  console.error(
    `error: building needs Node 22.18 or later, with its TypeScript on. This is ${process.version}.`,
  );
  process.exitCode = 1;
}
