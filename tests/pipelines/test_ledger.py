"""The ledger, through the file and through `liftline experiments`."""

import shlex
import subprocess
import sys
from datetime import date

import pytest

from liftline.ingest.study_store import LedgerFolder
from liftline.storage.project import Project
from tests.helpers import INPUTS, liftline, write_settings

HEADER = "id,channel,start,end,spend_change,lift,se\n"
SPRING = "spring,tv,2024-03-04,2024-03-31,1000,8000,1500\n"
OPTIONS = "--channel search --start 2024-06-03 --end 2024-06-30 --spend-change 500 --lift 3000"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "tests.csv").write_text(HEADER + SPRING)
    return write_settings(tmp_path, sources=[str(INPUTS / "clean.csv")], experiments="tests.csv")


def experiments(project, command, exit_code=0):
    result = liftline("experiments", "-p", project, *shlex.split(command))
    assert result.exit_code == exit_code, result.output
    return result.output


def stored(project):
    return LedgerFolder(Project.open(project)).stored()


def version_files(project):
    return {path.name: path.read_bytes() for path in project.glob("output/ledger/version-*")}


def test_every_change_is_a_new_version_and_none_is_erased(project):
    experiments(project, f"add --id summer {OPTIONS} --se 900")
    earlier = version_files(project)
    (project / "tests.csv").write_text(HEADER + SPRING.replace("8000", "7000"))
    experiments(project, "retract summer --reason 'leaky control'")
    (project / "tests.csv").write_text(HEADER)

    history = experiments(project, "history").splitlines()
    assert [line.split(": ", 1)[1][:14] for line in history] == [
        "'spring' added",
        "'summer' added",
        "'spring' edite",
        "'summer' retra",
        "'spring' retra",
    ]
    assert "lift 8000.0 to 7000.0" in history[2]
    assert "leaky control" in history[3]
    assert earlier.items() < version_files(project).items()
    assert "Studies in version 5: 0." in experiments(project, "list")
    assert "8,000" in experiments(project, "list --version 2")


def test_saving_the_file_another_way_makes_no_version(project):
    experiments(project, "list")
    (project / "tests.csv").write_text((HEADER.upper() + SPRING).replace(",", ";") + "\n\n")
    assert "version 1" in liftline("experiments", "list", "-p", project).output


def test_a_command_stands_until_that_row_of_the_file_changes(project):
    experiments(project, "retract spring")
    assert "spring" not in experiments(project, "list")
    (project / "tests.csv").write_text(HEADER + SPRING.replace("1500", "1600"))
    assert "spring" in experiments(project, "list")
    experiments(project, f"add --id spring {OPTIONS} --se 900 --replace")
    assert "search" in experiments(project, "list")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"add --id bad {OPTIONS} --se 0", "(id 'bad'): `se` is 0.0"),
        (f"add --id bad {OPTIONS} --lower 1 --upper 5000", "needs its `level`"),
        (f"add --id spring {OPTIONS} --se 1", "--replace"),
        (f"add --id bad {OPTIONS} --se 1 --channel tv", "one --spend-change for each --channel"),
        (f"add {OPTIONS} --se 1", "Give one --id"),
        ("retract sprng", "Did you mean 'spring'?"),
        ("list --version 9", "The newest is 1"),
    ],
)
def test_a_bad_command_leaves_the_store_unchanged(project, command, message):
    experiments(project, "list")
    before = version_files(project)
    assert message in experiments(project, command, exit_code=1)
    assert version_files(project) == before


def test_one_bad_row_keeps_the_whole_edit_out(project):
    experiments(project, "list")
    rows = SPRING.replace("8000", "7000") + SPRING.replace("spring,tv", "radio,radio")
    (project / "tests.csv").write_text(HEADER + rows)
    assert "(id 'radio'): 'radio' is not a channel" in experiments(project, "list", exit_code=1)
    assert stored(project).entries()["spring"].lift == 8000


def test_a_test_that_is_still_running_holds_nothing_up(project):
    (project / "tests.csv").write_text(HEADER + SPRING + f"live,tv,{date.today()},2099-01-01,9,,\n")
    assert "Studies in version 1: 1." in experiments(project, "list")
    assert "'live' has no result yet" in liftline("check", "-p", project).stderr


def test_a_year_mistyped_into_the_future_is_refused(project):
    (project / "tests.csv").write_text(HEADER + SPRING.replace("2024-03-31", "2062-03-31"))
    assert "over the limit of 156 weeks" in experiments(project, "list", exit_code=1)


def test_a_contrast_from_the_command_line_survives_the_ledger(project):
    experiments(
        project,
        f"add --id shift --kind contrast {OPTIONS} --se 900 --channel TV --spend-change -500",
    )
    (shift, _) = stored(project).studies(date.max)
    assert [(c.channel, c.spend_change) for c in shift.changes] == [("search", 500), ("tv", -500)]
    assert shift.reported_on == date.today()


def test_a_row_added_to_an_empty_file_counts_from_today(project):
    (project / "tests.csv").write_text(HEADER)
    experiments(project, "list")
    (project / "tests.csv").write_text(HEADER + SPRING)
    experiments(project, "list")
    assert stored(project).studies(date.max)[0].reported_on == date.today()


def test_a_study_of_a_channel_that_was_dropped_is_named(project):
    experiments(project, f"add --id summer {OPTIONS} --se 900")
    write_settings(project, sources=[str(INPUTS / "clean.csv")], channels=["tv"])
    assert "'summer' is of 'search'" in liftline("check", "-p", project).stderr


def test_writers_at_once_lose_nothing(project):
    script = (
        "import sys\n"
        "from pipelines.cli import main\n"
        "import pipelines.experiments\n"
        "print(flush=True), input()\n"
        "for number in range(10):\n"
        "    name = f'{sys.argv[1]}{number}'\n"
        "    main(['experiments', 'add', '--id', name, *sys.argv[2:]], standalone_mode=False)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": project, "text": True}
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", script, name, *OPTIONS.split(), "--se", "9"], **pipes
        )
        for name in "abc"
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:  # all are ready, so they start together
        print(file=writer.stdin, flush=True)
    for writer in writers:
        writer.communicate()
        assert writer.returncode == 0
    assert len(stored(project).entries()) == len(stored(project).versions) == 31
