"""What can be chosen when a run is launched."""

import dagster as dg
from pydantic import Field


class RunOptions(dg.ConfigurableResource):
    refit: bool = Field(default=False, description="Fit in full, even where an update would do.")
