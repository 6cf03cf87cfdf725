// Stands for the global `Buffer`, in a project that depends on the package of that name.

export { Buffer } from "buffer";
