"""The script that draws charts in a page with no network."""

from contextlib import suppress
from functools import cache
from importlib.metadata import version

from platformdirs import user_cache_path

from analysis.errors import InputError
from analysis.store.atomic import locked, replacing


@cache
def runtime() -> str:
    """Vega, Vega-Lite and vega-embed in one script. Bundling takes seconds, so it is cached."""
    kept = user_cache_path("loadbook") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError, UnicodeError):
        script = kept.read_bytes().decode()
        if "window.vegaEmbed" in script[-200:]:
            return script
    import vl_convert

    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(InputError), locked(kept.parent), replacing(kept) as partial:
        partial.write_bytes(script.encode())
    return script
