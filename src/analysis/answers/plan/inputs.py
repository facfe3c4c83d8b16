"""What the reader asks of the next session."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from analysis.errors import InputError
from analysis.measures.pool import TARGET_UTILISATION
from analysis.phrases import listed
from analysis.session.manifest.keys import Bytes, Positive, Seconds, Share

Count = Annotated[int, Field(gt=0, lt=10**6)]
Figure = Annotated[Positive, Field(ge=1e-6)]
Utilisation = Annotated[Share, Field(gt=0)]


class PlanInputs(BaseModel):
    """What the next session should be. Whatever is left out comes from the past one."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    rate: Figure | None = None
    duration: Seconds | None = None
    pool_size: Count | None = None
    threads: Count | None = None
    users: Count | None = None
    runs: Count | None = None
    volume: Bytes | None = None
    utilisation: Utilisation = TARGET_UTILISATION
    price_per_hour: Positive | None = None
    hold_ms: Figure | None = None
    acquisitions_per_order: Figure | None = None
    bytes_per_order: Bytes | None = None
    iteration_p95: Seconds | None = None


def checked(wanted: dict[str, object]) -> PlanInputs:
    """The inputs, from numbers or from text as typed (`60s`, `10Gi`, `80%`). Raises InputError."""
    try:
        return PlanInputs.model_validate({name: value for name, value in wanted.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            supported = listed(PlanInputs.model_fields, most=len(PlanInputs.model_fields))
            raise InputError(f"A plan has no setting called {name!r}. It takes {supported}.") from None
        cause = problem["msg"].removeprefix("Value error, ").replace("Input ", "it ")
        raise InputError(f"The plan's {name.replace('_', ' ')} cannot be used: {cause}.") from None
