"""The bases of the types that clients get, and the aliases that they share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from runband.schema import Documented

Interval = tuple[float, float]
Verdict = Literal["better", "worse", "unmeasured"]
Draws = Literal["varied", "single", "same"]


class View(BaseModel):
    # A command uses few of these types, and so builds only those.
    model_config = ConfigDict(defer_build=True)


class ApiModel(Documented):
    # Unknown fields are ignored, so that an older client can read a newer service's report.
    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)
