"""The tools of wit/plugin.wit: a class for each interface, and a method for each function.

The build generates `wit_world`. It keeps only the modules imported here, at the top.
"""

from pathlib import Path

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.words import Count
from wit_world.imports.files import Directory

import text


class Words(exports.Words):
    def greet(self, name: str) -> str:
        return text.greeting(name)

    def count_words(self, folder: Directory) -> Count:
        try:
            counts = text.words_per_file(Path(folder.path()))
        except (OSError, UnicodeError) as error:
            raise Err(str(error)) from error
        return Count(files=len(counts), words=sum(counts))
