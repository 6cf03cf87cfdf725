import unittest
from pathlib import Path

import text


class TextTest(unittest.TestCase):
    def test_greets_by_name(self) -> None:
        self.assertEqual(text.greeting("world"), "Hello, world!")

    def test_counts_the_samples(self) -> None:
        self.assertEqual(text.words_per_file(Path("samples")), [4])
