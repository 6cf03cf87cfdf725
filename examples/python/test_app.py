from pathlib import Path

import prices
import pytest
from app import quote
from toolyard_sdk import WritableFile


def test_takes_the_discount_off(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(prices, "fetch", lambda currency: {"tea": 350})
    output = WritableFile(tmp_path / "quote.csv")
    assert quote({"tea": 2}, output, discount=10).total == 630
    assert output.read_text() == "item,count,cents\ntea,2,630\n"
