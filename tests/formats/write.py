"""Keep a small project as this format version writes it: `python -m tests.formats.write`.

Once a version is released, its archive must never be written again.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.kills import NEWEST, run, write_quick_project
from liftline.storage.manifest import FORMAT_VERSION
from liftline.weeks import WEEK

if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        folder = write_quick_project(Path(temporary), draws=20)
        run(folder, NEWEST - WEEK)
        for unneeded in (".liftline", "output/.cache"):
            shutil.rmtree(folder / unneeded, ignore_errors=True)
        shutil.make_archive(str(Path(__file__).with_name(str(FORMAT_VERSION))), "zip", folder)
