"""A finished week's move into `latest/`."""

from datetime import date

import dagster as dg

from assets.weekly import BACKFILL_POLICY, failing_visibly
from liftline.tables.catalogue import ESTIMATES
from liftline.tables.verdicts import HEALTH
from resources.sources import SourceFiles
from resources.store import OutputStore


def latest_asset(partitions: dg.PartitionsDefinition) -> dg.AssetsDefinition:
    @dg.asset(
        group_name="publishing",
        deps=[table.name for table in (*ESTIMATES, HEALTH)],
        partitions_def=partitions,
        backfill_policy=BACKFILL_POLICY,
    )
    def latest(
        context: dg.AssetExecutionContext, sources: SourceFiles, store: OutputStore
    ) -> dg.MaterializeResult:
        """The newest good week's tables, and the status and report of the newest attempted."""
        for key in context.partition_keys:
            week = date.fromisoformat(key)
            with failing_visibly(store, week):
                findings = store.conclude(week, is_newest=week == sources.current.last_week)
            report = dg.MetadataValue.path(store.output.report_path)
            metadata = {"status": findings.status, "message": findings.message, "report": report}
            context.add_asset_metadata(metadata, partition_key=key)
        return dg.MaterializeResult()

    return latest
