# The Dagster instance that `liftline run`, `backfill` and `ui` share. Liftline copies this file
# to .liftline/dagster/ in a project, where run history is kept.
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    # A backfill's runs go one at a time, since a fit already uses every core. There is no overall
    # limit: runs that were killed still count as running, and would hold up the schedule for good.
    max_concurrent_runs: -1
    tag_concurrency_limits:
      - key: dagster/backfill
        value:
          applyLimitPerUniqueValue: true
        limit: 1
compute_logs:
  # The steps print nothing, and capturing their output would take over the terminal.
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
event_log_storage:
  # SQLite as usual, with its connections kept open.
  module: pipelines.history
  class: EventLog
