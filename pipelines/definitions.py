"""The Dagster definitions of the project that `LIFTLINE_PROJECT` names."""

import os
from pathlib import Path

from pipelines.memory import collect_rarely
from pipelines.weekly import build_definitions

collect_rarely()
defs = build_definitions(Path(os.environ.get("LIFTLINE_PROJECT", ".")))
