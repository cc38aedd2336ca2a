# The Dagster instance of a deployment. DAGSTER_HOME names this folder.
telemetry:
  enabled: false
nux:
  enabled: false
storage:
  postgres:
    postgres_url:
      env: LIFTLINE_HISTORY
compute_logs:
  # The steps print nothing, and a worker's disk is out of the UI's reach.
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
concurrency:
  runs:
    # Each run is a process beside the daemon that waits for its steps. Allow a few more runs than
    # there are worker processes, so that no worker stands idle.
    max_concurrent_runs: 12
run_monitoring:
  # If the daemon's machine dies, its runs would count as running for ever.
  enabled: true
  max_runtime_seconds: 43200
code_servers:
  # Loading reads every project's sources.
  local_startup_timeout: 900
  reload_timeout: 900
retention:
  sensor:
    purge_after_days:
      skipped: 7
