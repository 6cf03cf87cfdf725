import os

import requests
from toolyard_sdk import ToolError


def fetch(currency: str) -> dict[str, int]:
    """Each item's price, in cents. The host adds the secret to the request."""
    service = os.environ.get("PRICES_URL", "http://127.0.0.1:8000")
    response = requests.get(f"{service}/prices", params={"currency": currency}, timeout=10)
    if not response.ok:
        raise ToolError(f"The price service answered {response.status_code}.")
    prices: dict[str, int] = response.json()
    return prices
