"""Our own files: the notebooks and examples, in a wheel or a checkout, and the markers of our output."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]

NOTEBOOKS = _ROOT / "notebooks"
EXAMPLE_SESSION = _ROOT / "data" / "raw" / "lab-orders"
EXAMPLES = {
    name: EXAMPLE_SESSION.with_name(name)
    for name in (EXAMPLE_SESSION.name, "shop-steps", "shop-freeze", "pool-sweep", "shop-nights")
}

# A folder that holds one of these is our own output, and never evidence.
REPORT_MARKER = ".loadbook-report"
WORKBOOK_MARKER = ".loadbook-workbook"
