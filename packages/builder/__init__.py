"""The parts of `packages/build`."""
