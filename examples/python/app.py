import csv
from dataclasses import dataclass
from typing import Annotated

import prices
from toolyard_sdk import Range, ToolError, WritableFile, tool


@dataclass
class Quote:
    lines: dict[str, int]
    """What each item comes to, in cents."""
    total: int
    """Their sum, in cents."""


@tool(needs=["net 127.0.0.1", "secret prices"])
def quote(
    items: dict[str, int],
    output: WritableFile,
    currency: str = "EUR",
    discount: Annotated[int, Range(0, 50)] = 0,
) -> Quote:
    """Prices an order, and writes the quote as CSV.

    Args:
        items: how many of each item
        output: where to write the quote
        currency: an ISO 4217 code
        discount: in percent
    """
    known = prices.fetch(currency)
    lines = {}
    with output.open("w", encoding="utf-8", newline="") as file:
        sheet = csv.writer(file, lineterminator="\n")
        sheet.writerow(["item", "count", "cents"])
        for item, count in sorted(items.items()):
            if item not in known:
                raise ToolError(f"There is no price for {item}.")
            lines[item] = known[item] * count * (100 - discount) // 100
            sheet.writerow([item, count, lines[item]])
    return Quote(lines, total=sum(lines.values()))
