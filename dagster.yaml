# The Dagster instance that `liftline run`, `backfill` and `ui` share. Liftline copies this file
# to .liftline/dagster/ in a project, where run history is kept.
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    # A fit already uses every core, and weeks should be published in order.
    max_concurrent_runs: 1
compute_logs:
  # The stages print nothing, and capturing their output would take over the terminal.
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
