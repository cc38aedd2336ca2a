"""Dagster's asset checks. Whichever weeks a run takes, they describe the newest week attempted."""

from collections.abc import Iterator

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationPlanned,
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.instance.utils import RUNLESS_JOB_NAME, RUNLESS_RUN_ID

from assets.metadata import of_week
from assets.specs import Specs
from liftline.week.publisher import Publisher
from liftline.week.status import Verdict


def evaluations(
    instance: dg.DagsterInstance, specs: Specs, publisher: Publisher
) -> Iterator[dg.AssetCheckEvaluation]:
    """A check without a verdict is shown as not evaluated."""
    status = publisher.status()
    verdicts = {
        dg.AssetCheckKey(specs.key(verdict.table), verdict.check): verdict
        for verdict in (publisher.verdicts(status) if status else ())
    }
    for check in specs.checks:
        if status and (verdict := verdicts.get(check.key)):
            yield dg.AssetCheckEvaluation(
                asset_key=check.asset_key,
                check_name=check.name,
                passed=verdict.status == "pass",
                severity=_severity(verdict),
                description=of_week(status.week, verdict.message),
                metadata={"week": str(status.week)},
                target_materialization_data=_last_materialization(instance, check.asset_key),
            )
        else:
            _mark_not_evaluated(instance, check.key)


def _severity(verdict: Verdict) -> dg.AssetCheckSeverity:
    return dg.AssetCheckSeverity.WARN if verdict.status == "warn" else dg.AssetCheckSeverity.ERROR


def _last_materialization(
    instance: dg.DagsterInstance, asset: dg.AssetKey
) -> AssetCheckEvaluationTargetMaterializationData | None:
    """The UI hides a verdict as out of date unless it points at the asset's last event."""
    for record in instance.fetch_materializations(asset, limit=1).records:
        return AssetCheckEvaluationTargetMaterializationData(
            storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
        )
    return None


def _mark_not_evaluated(instance: dg.DagsterInstance, check: dg.AssetCheckKey) -> None:
    """Dagster has no event for this, but shows a check that way once it is planned in no run.

    Left alone, the check would keep an earlier week's verdict, or turn red if the run failed.
    """
    planned = dg.DagsterEvent(
        dg.DagsterEventType.ASSET_CHECK_EVALUATION_PLANNED.value,
        RUNLESS_JOB_NAME,
        event_specific_data=AssetCheckEvaluationPlanned(
            asset_key=check.asset_key, check_name=check.name
        ),
    )
    instance.report_dagster_event(planned, RUNLESS_RUN_ID)
