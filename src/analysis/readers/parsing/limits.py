"""How much one file may hold. Raw k6 samples have no limit, because they are never held in memory."""

FILE_BYTES = 64 * 2**20
"""As stored, and again once unpacked."""
LINES = 1_000_000
HEADINGS = 50_000
CELLS = 2_000_000
JSON_CONTAINERS = 2_500_000
SCRAPE_LOG_BYTES = 64 * 2**30
"""Unpacked. Scrapes under headings and Locust's history are read a block at a time, free of the limits above."""
SCRAPES = 500_000
SCRAPED_VALUES = 20_000_000
"""Of the metrics that are kept."""
SCRAPED_UNIT = "values of metrics that are used"
WORKBOOK_BYTES = 16 * 2**20
"""Unpacked."""


class LimitError(ValueError):
    """The message continues a sentence that starts with the file's name."""


def check(amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise LimitError(f"holds more than the limit of {limit:,} {unit}; keep only the part around the test")
