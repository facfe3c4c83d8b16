"""What sentences, charts and tables call a configuration: short, and with all that tells it from the others."""

from analysis.formulas.path_columns import Level, spelled
from analysis.formulas.path_words import UNITS
from analysis.measures.runs import Configuration


def label(configuration: Configuration) -> str:
    """`8 workers`, `pool 8` or `webflux + 500 ms`."""
    levels = [level_named(name, level) for name, level in configuration.settings if level is not None]
    if levels:
        return " + ".join(levels)
    return configuration.script if configuration.has_scripts else "the default"


def of_baseline(configuration: Configuration, claim: str) -> str:
    """The claim, with the configuration that it is about where the session has others."""
    if not (configuration.settings or configuration.has_scripts):
        return claim
    called = label(configuration)
    test = f" in {configuration.script}" if configuration.has_scripts and called != configuration.script else ""
    return f"With {called}{test}: {claim[:1].lower()}{claim[1:]}"


def level_named(setting: str, level: Level) -> str:
    if len(setting) == 1 and setting not in UNITS:
        return f"{setting}{spelled(level)}"
    if isinstance(level, str):
        return level if setting.startswith("variant") or setting == "date" else f"{setting} {level}"
    if setting.startswith("variant "):
        return spelled(level)
    name, _, unit = setting.rpartition("_")
    if name and unit in UNITS:
        return f"{name} {spelled(level)} {unit}"
    if setting in UNITS:
        return f"{spelled(level)} {setting}"
    if setting.endswith("ies"):
        return f"{spelled(level)} {f'{setting[:-3]}y' if level == 1 else setting}"
    if setting.endswith("s"):
        return f"{spelled(level)} {setting.removesuffix('s') if level == 1 else setting}"
    return f"{setting} {spelled(level)}"


def is_plural(configuration: Configuration) -> bool:
    """Whether its label takes a plural verb, as `8 workers` does."""
    name, level = configuration.settings[0] if len(configuration.settings) == 1 else ("", None)
    return isinstance(level, float) and level != 1 and name.endswith("s") and name.rpartition("_")[2] not in UNITS
