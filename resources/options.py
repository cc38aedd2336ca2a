"""What can be chosen when a run is launched."""

from datetime import date

import dagster as dg
from pydantic import Field

from liftline.errors import InputError
from liftline.ingest.joined_sources import Sources
from liftline.weeks import week_range


class RunOptions(dg.ConfigurableResource):
    refit: bool = Field(default=False, description="Fit in full, even where an update would do.")


class BackfillRange(dg.ConfigurableResource):
    first: str = Field(description="Any day of the first week, as YYYY-MM-DD.")
    last: str = Field(description="Any day of the last week.")

    def within(self, sources: Sources) -> list[date]:
        try:
            first, last = map(date.fromisoformat, (self.first, self.last))
        except ValueError:
            raise InputError("Write the first and last days as YYYY-MM-DD.") from None
        if weeks := week_range(sources.runnable_week(first), sources.runnable_week(last)):
            return weeks
        raise InputError(f"The range starts ({first}) after it ends ({last}). Swap the dates.")
