"""Readies the interpreter's memory to be saved."""

import gc

# The size of an empty `bytes`, and the step between the allocator's sizes.
HEADER = 17
STEP = 8


def settle() -> None:
    gc.collect()
    _zero_free_memory()
    # A collection writes to each object that it visits, so that a call would copy every page.
    gc.freeze()


def _zero_free_memory() -> None:
    """Freed memory is saved too, and what the build left in it packs badly."""
    # An `id` is an address, and no hole fits this block: all that is used lies below it.
    top = id(bytes(4 << 20))
    filling = []
    for size in [1 << 16, 1 << 14, 1 << 12, 1 << 10, *range(640, HEADER + 1, -STEP)]:
        while id(block := bytes(size - HEADER)) < top:
            filling.append(block)
