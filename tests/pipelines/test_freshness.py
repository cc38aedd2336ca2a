"""Staying current: restatements, the schedule, the sensor, and backfills that stop."""

import dagster as dg
import pandas as pd
import pytest

from liftline.storage.draft import Draft
from pipelines.weekly import build_definitions
from resources.store import OutputStore
from tests.helpers import add_settings, liftline, small_project, week_tables
from tests.pipelines.helpers import (
    FIRST,
    NEWEST,
    NEXT,
    WEEKS,
    add_study,
    add_week,
    edit,
    history,
    latest,
    restate,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("replayed")]
AFTER_NEXT = "2025-06-16"


def outdated(folder):
    result = liftline("refresh", "-p", folder, "--dry-run")
    assert result.exit_code == 0, result.output
    lines = result.stdout.splitlines()
    return dict(line.split(": ") for line in lines if not line.startswith("Up to date"))


def schedule_tick(folder):
    defs = build_definitions(folder)
    context = dg.build_schedule_context(repository_def=defs.get_repository_def())
    return defs.resolve_schedule_def("weekly_schedule").evaluate_tick(context)


class Sensor:
    """It keeps its cursor between ticks, as the daemon would."""

    def __init__(self, folder):
        self.defs, self.cursor = build_definitions(folder), None

    def tick(self):
        repository = self.defs.get_repository_def()
        with dg.build_sensor_context(repository_def=repository, cursor=self.cursor) as context:
            tick = self.defs.resolve_sensor_def("new_inputs").evaluate_tick(context)
        self.cursor = tick.cursor
        return [request.partition_key for request in tick.run_requests] or tick.skip_message


def test_a_restated_week_is_noticed_and_refresh_reruns_only_what_rests_on_it(published, replayed):
    n_rows = len(pd.read_parquet(published / "output" / "observations"))
    restate(published, WEEKS[1])
    assert outdated(published) == dict.fromkeys(WEEKS[1:], "changed data")

    result = liftline("run", "-p", published)
    assert f"The data of 2 weeks from {WEEKS[1]} to {WEEKS[2]} changed" in result.stderr
    for _ in range(2):
        assert liftline("refresh", "-p", published).exit_code == 0
    assert replayed == [NEWEST, *WEEKS[1:3]]
    assert 600_000 in week_tables(published, WEEKS[1])["observations"]["value"].to_numpy()
    assert len(pd.read_parquet(published / "output" / "observations")) == n_rows
    assert latest(published) == (NEWEST, NEWEST, "published")


def test_each_kind_of_change_is_named_for_the_weeks_that_it_touches(published):
    add_study(published, reported_on="2025-05-30")
    (published / "output" / "scales" / f"week={FIRST}" / "scales.parquet").unlink()
    add_week(published)
    studies = dict.fromkeys(WEEKS[2:], "changed studies")
    assert outdated(published) == {FIRST: "changed files", **studies, NEXT: "due"}
    add_settings(published, "seed: 1\n")
    assert outdated(published)[WEEKS[1]] == "changed settings"


def test_a_file_that_the_settings_name_counts_as_settings(published):
    settings = published / "liftline.yaml"
    settings.write_text(settings.read_text().replace("plan:\n", "plan:\n  reference: usual.csv\n"))
    (published / "usual.csv").write_text("channel,spend\ntv,1\nsearch,2\n")
    liftline("run", "-p", published)
    assert NEWEST not in outdated(published)
    (published / "usual.csv").write_text("channel,spend\ntv,1\nsearch,3\n")
    assert outdated(published)[NEWEST] == "changed settings"


def test_order_and_plumbing_change_nothing(published):
    edit(published / "weekly.csv", lambda weekly: weekly.iloc[::-1, ::-1].assign(unused="x"))
    edit(published / "experiments.csv", lambda studies: studies.iloc[::-1, ::-1])
    (published / "weekly.csv").rename(published / "renamed.csv")
    settings = published / "liftline.yaml"
    text = settings.read_text().replace("search, tv", "tv, search")
    settings.write_text(text.replace("weekly.csv", "renamed.csv") + "alerts: {webhook: '${HOOK}'}")
    assert outdated(published) == {}


def test_the_schedule_waits_for_a_late_source_by_name_then_catches_up_in_order(published, replayed):
    weekly = pd.read_csv(published / "weekly.csv", dtype=str)
    weekly[["week", "tv"]].to_csv(published / "tv.csv", index=False)
    weekly.drop(columns="tv").to_csv(published / "weekly.csv", index=False)
    settings = published / "liftline.yaml"
    settings.write_text(settings.read_text().replace("weekly.csv", "weekly.csv, tv.csv"))
    add_week(published)
    add_week(published, AFTER_NEXT)
    assert schedule_tick(published).skip_message.startswith(
        f"Waiting for the week of {NEXT}: tv.csv stops on 2025-06-08."
    )

    with (published / "tv.csv").open("a") as file:
        file.write(f"{NEXT},10000\n{AFTER_NEXT},10000\n")
    (request,) = schedule_tick(published).run_requests
    job = build_definitions(published).resolve_job_def("weekly")
    job.execute_in_process(tags=request.tags)
    assert replayed == [NEXT, AFTER_NEXT]
    assert latest(published) == (AFTER_NEXT, AFTER_NEXT, "published")


def test_a_new_project_is_left_to_the_schedule_until_an_input_changes(tmp_path):
    folder, sensor = small_project(tmp_path), Sensor(tmp_path)
    assert [request.partition_key for request in schedule_tick(folder).run_requests] == [NEWEST]
    assert "no input has changed" in sensor.tick()
    add_week(folder)
    assert sensor.tick() == [NEXT]


def test_the_sensor_tries_each_change_once(published):
    sensor = Sensor(published)
    assert sensor.tick().startswith(f"Waiting for the week of {NEXT}")
    add_study(published, reported_on=None)
    assert sensor.tick() == [NEWEST]
    add_week(published, tv="-5")
    assert sensor.tick() == [NEXT]
    assert "no input has changed" in sensor.tick()

    edit(published / "weekly.csv", lambda weekly: weekly.replace("-5", "5"))
    with OutputStore(folder=str(published)).publisher.exclusive(pytest.fail):
        assert "in progress" in sensor.tick()
    assert sensor.tick() == [NEXT]
    (published / "weekly.csv").write_text("")
    assert "weekly.csv" in sensor.tick()
    assert latest(published) == (NEWEST, NEWEST, "published")


def test_a_bad_week_keeps_those_before_it_and_the_backfill_resumes(tmp_path, replayed):
    folder = small_project(tmp_path)
    good = (folder / "weekly.csv").read_text()
    edit(folder / "weekly.csv", lambda f: f.assign(tv=f["tv"].mask(f["week"] == WEEKS[2], "-5")))
    assert liftline("backfill", "-p", folder, "--from", FIRST, "--to", NEWEST).exit_code == 1
    assert latest(folder) == (WEEKS[1], WEEKS[2], "failed")
    with history(folder) as instance:
        assert instance.get_materialized_partitions(dg.AssetKey("allocation")) == set(WEEKS[:2])

    (folder / "weekly.csv").write_text(good)
    result = liftline("backfill", "-p", folder, "--from", FIRST, "--to", NEWEST)
    assert f"[2/4] {WEEKS[1]} published already" in result.stderr
    assert replayed == WEEKS
    assert latest(folder) == (NEWEST, NEWEST, "published")


def test_an_interrupted_backfill_over_old_results_resumes(published, replayed, monkeypatch):
    add_settings(published, "seed: 1\n")
    publish = Draft.publish

    def interrupted(*arguments):
        if len(replayed) == 3:
            raise KeyboardInterrupt
        publish(*arguments)

    monkeypatch.setattr(Draft, "publish", interrupted)
    command = ("backfill", "-p", published, "--from", FIRST, "--to", NEWEST)
    assert [liftline(*command).exit_code for _ in range(2)] == [1, 0]
    assert replayed == [*WEEKS[:3], *WEEKS[2:]]
