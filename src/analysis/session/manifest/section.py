"""What every section of the manifest has in common."""

from typing import Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

Place = tuple[str | int, ...]
"""The keys and positions that lead to a value."""
ONE_OR_MORE = BeforeValidator(lambda typed: [typed] if isinstance(typed, str) else typed, str | list[str])


def lower_keys(value: Any) -> Any:
    return {str(key).lower(): item for key, item in value.items()} if isinstance(value, dict) else value


class ManifestSection(BaseModel):
    # A URL or a command may hold a password, so no error repeats what was typed. A section is built into the
    # manifest's validator, and gets one of its own only if it is validated alone: that saves time in every command.
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True)
    former_keys: ClassVar[dict[str, str]] = {}
    """What each is called now, so that stored manifests still open."""

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        """Keys may be in any letter case, and a key with nothing after it is not set."""
        if not isinstance(value, dict):
            return value
        return {cls.former_keys.get(key, key): item for key, item in lower_keys(value).items() if item is not None}
