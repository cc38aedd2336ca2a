"""The week's verdict, and its move into `latest/`."""

from datetime import date

import dagster as dg
import pandas as pd

from assets.weekly import BACKFILL_POLICY, Week, failing_visibly, stage
from liftline.results.gates import gate_findings
from liftline.results.health import (
    coverage_finding,
    reference_finding,
    study_findings,
    unit_findings,
)
from liftline.tables.catalogue import BACKTEST_SCORES, ESTIMATES, HEALTH, MODEL_RUNS
from resources.store import OutputStore


@stage(
    HEALTH,
    group="publishing",
    after=(MODEL_RUNS, BACKTEST_SCORES),
    figures=lambda rows: {status: (rows["status"] == status).sum() for status in ("fail", "warn")},
)
def health(week: Week) -> pd.DataFrame:
    store, data = week.store, week.store.dataset(week.start)
    run = store.output.read(MODEL_RUNS, week.start).iloc[0].to_dict()
    scores = store.output.read(BACKTEST_SCORES, week.start) if run["passed"] else None
    return pd.DataFrame(
        [
            *gate_findings(run, week.settings.gates),
            *study_findings(store.state(week.start), store.studies(week.start)),
            *unit_findings(data, week.settings.model.priors),
            coverage_finding(scores),
            reference_finding(data, week.settings.plan),
        ]
    )


def latest_asset(partitions: dg.PartitionsDefinition) -> dg.AssetsDefinition:
    @dg.asset(
        group_name="publishing",
        deps=[table.name for table in (*ESTIMATES, HEALTH)],
        partitions_def=partitions,
        backfill_policy=BACKFILL_POLICY,
    )
    def latest(context: dg.AssetExecutionContext, store: OutputStore) -> dg.MaterializeResult:
        """The newest good week's tables, and the status and report of the newest attempted."""
        for key in context.partition_keys:
            with failing_visibly(store, date.fromisoformat(key)):
                findings = store.conclude(date.fromisoformat(key))
            report = dg.MetadataValue.path(store.output.report_path)
            metadata = {"status": findings.status, "message": findings.message, "report": report}
            context.add_asset_metadata(metadata, partition_key=key)
        return dg.MaterializeResult()

    return latest


STAGES = (health,)
