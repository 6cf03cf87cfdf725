from app import Count, count_words, greet
from toolyard_sdk import Directory


def test_greets_by_name() -> None:
    assert greet("world") == "Hello, world!"


def test_counts_the_samples() -> None:
    assert count_words(Directory("samples")) == Count(files=1, words=4)
