"""The manifest's `capture:` section. Only `record` and `pull` run or contact anything named in it."""

from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field

from analysis.session.manifest.section import ONE_OR_MORE, ManifestSection
from analysis.units import parse_seconds

_WEEK_S = 7 * 86400
_Wait = Annotated[float, Field(le=_WEEK_S), BeforeValidator(lambda typed: parse_seconds(str(typed)), float | str)]
_Seconds = Annotated[_Wait, Field(gt=0)]
_OneOrMany = Annotated[tuple[str, ...], ONE_OR_MORE]


class CaptureSection(ManifestSection):
    """Where the evidence comes from. Each key is also an option of `record` or `pull`, which outranks it."""

    former_keys: ClassVar = {"k6_timeout": "load_timeout"}

    metrics: _OneOrMany = Field((), description="The service's metrics URL, or one per replica.")
    processes: bool = Field(False, description="Sample the CPU and memory of this machine's processes.")
    containers: str | None = Field(
        None, description="A command that prints docker stats --no-stream or kubectl top pods."
    )
    mysql: str | None = Field(None, description="MySQL as [USER@]HOST[:PORT]. The password comes from MYSQL_PWD.")
    mysql_option_file: str | None = Field(None, description="A MySQL option file whose [client] group gives the login.")
    postgres: str | None = Field(
        None,
        description="PostgreSQL as postgresql://[USER@]HOST[:PORT]/DATABASE. The password comes from PGPASSWORD.",
    )
    disk: str | None = Field(None, description="The database's data directory, if it is on this machine.")
    disk_command: str | None = Field(
        None, description="A command that prints df -k or du -sk of the database's volume."
    )
    backlog_metric: str | None = Field(None, description="The gauge in the service's metrics that counts queued work.")
    backlog_command: str | None = Field(
        None, description="A command that prints the amount of queued work as one number."
    )
    settle_s: _Wait = Field(10, alias="settle", description="How long the backlog must stay at zero after a run.")
    interval_s: _Seconds = Field(1, alias="interval", description="The time between samples.")
    step_timeout_s: _Seconds = Field(
        10, alias="step_timeout", description="How long one scrape, query or command may take."
    )
    load_timeout_s: _Seconds | None = Field(
        None, alias="load_timeout", description="How long the load command may run before it is stopped."
    )
    prometheus: str | None = Field(None, description="Prometheus' URL, for pull.")
    select: _OneOrMany = Field(
        (), description='Label matchers for pull, such as namespace="shop". A series must fit one.'
    )
