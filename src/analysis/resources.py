"""Where the notebooks and example sessions are: inside a wheel, or at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]

NOTEBOOKS = _ROOT / "notebooks"
EXAMPLE_SESSION = _ROOT / "data" / "raw" / "lab-orders"
