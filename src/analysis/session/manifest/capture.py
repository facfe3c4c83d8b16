"""The manifest's `capture:` section. Only `record` and `pull` run or contact anything named in it."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from analysis.units import parse_seconds

_RENAMED = {"k6_timeout": "load_timeout"}
"""Stored manifests still open."""
_WEEK_S = 7 * 86400
_Wait = Annotated[float, Field(le=_WEEK_S), BeforeValidator(lambda typed: parse_seconds(str(typed)), float | str)]
_Seconds = Annotated[_Wait, Field(gt=0)]
_OneOrMany = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda typed: [typed] if isinstance(typed, str) else typed, str | list[str]),
]


class CaptureSection(BaseModel):
    """Where the evidence comes from. Each key is also an option of `record` or `pull`, which outranks it."""

    # A URL or a command may hold a password, so no error message repeats what was typed.
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        """As in the other sections, keys may be in any letter case and an empty one is not set."""
        if not isinstance(value, dict):
            return value
        keys = {str(key).lower(): item for key, item in value.items() if item is not None}
        return {_RENAMED.get(key, key): item for key, item in keys.items()}

    metrics: _OneOrMany = Field(default=(), description="The service's metrics URL, or one per replica.")
    processes: bool = Field(default=False, description="Sample the CPU and memory of this machine's processes.")
    containers: str | None = Field(
        default=None, description="A command that prints docker stats --no-stream or kubectl top pods."
    )
    mysql: str | None = Field(
        default=None, description="MySQL as [USER@]HOST[:PORT]. The password comes from MYSQL_PWD."
    )
    mysql_option_file: str | None = Field(
        default=None, description="A MySQL option file whose [client] group gives the login."
    )
    postgres: str | None = Field(
        default=None,
        description="PostgreSQL as postgresql://[USER@]HOST[:PORT]/DATABASE. The password comes from PGPASSWORD.",
    )
    disk: str | None = Field(default=None, description="The database's data directory, if it is on this machine.")
    disk_command: str | None = Field(
        default=None, description="A command that prints df -k or du -sk of the database's volume."
    )
    backlog_metric: str | None = Field(
        default=None, description="The gauge in the service's metrics that counts queued work."
    )
    backlog_command: str | None = Field(
        default=None, description="A command that prints the amount of queued work as one number."
    )
    settle_s: _Wait = Field(
        default=10, alias="settle", description="How long the backlog must stay at zero after a run."
    )
    interval_s: _Seconds = Field(default=1, alias="interval", description="The time between samples.")
    step_timeout_s: _Seconds = Field(
        default=10, alias="step_timeout", description="How long one scrape, query or command may take."
    )
    load_timeout_s: _Seconds | None = Field(
        default=None, alias="load_timeout", description="How long the load command may run before it is stopped."
    )
    prometheus: str | None = Field(default=None, description="Prometheus' URL, for pull.")
    select: _OneOrMany = Field(
        default=(), description='Label matchers for pull, such as namespace="shop". A series must fit one.'
    )
