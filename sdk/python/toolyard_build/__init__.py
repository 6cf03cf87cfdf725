"""The part of `toolyard build` that reads a project, run by the project's own Python."""
