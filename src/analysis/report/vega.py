"""The script that draws charts in a page with no network."""

import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from platformdirs import user_cache_path

from analysis.errors import InputError
from analysis.store.atomic import locked, replacing

_BUNDLE = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"


@cache
def runtime() -> str:
    """Vega, Vega-Lite and vega-embed in one script. Bundling takes seconds, so it is cached."""
    kept = user_cache_path("loadbook") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError, UnicodeError):
        script = kept.read_bytes().decode()
        if "window.vegaEmbed" in script[-200:]:
            return script
    # Bundling holds the interpreter's lock throughout, and so would stop the figures being drawn meanwhile.
    bundling = subprocess.run([sys.executable, "-P", "-c", _BUNDLE], capture_output=True, stdin=subprocess.DEVNULL)
    if bundling.returncode:
        raise RuntimeError(f"vl-convert failed: {bundling.stderr.decode(errors='replace').strip()[-200:]}")
    script = bundling.stdout.decode()
    with suppress(InputError), locked(kept.parent), replacing(kept) as partial:
        partial.write_bytes(script.encode())
    return script
