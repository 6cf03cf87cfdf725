"""The component's entry point.

This module is imported once, at build time, and the interpreter is then saved as it stands. Each
call starts from a fresh copy of that state.
"""

from componentize_py_types import Err  # type: ignore[import-not-found]

from . import adapters, heap, program, stdlib, zones


class Coding:
    def run_python(self, code: str) -> str:
        succeeded, answer = program.run(code)
        if not succeeded:
            raise Err(answer)
        return answer


zones.embed()
stdlib.embed()
adapters.adapt_imported()
heap.settle()
