"""What was computed or compiled by other code must not pass as current."""

import shutil

import grimp
import pytest

from liftline import fingerprint
from liftline.fingerprint import code_fingerprint, library_fingerprint, source_files


@pytest.fixture
def library(tmp_path, monkeypatch):
    """A copy of the source, to edit."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(fingerprint.ROOT / "liftline", tmp_path / "liftline", ignore=ignored)
    monkeypatch.setattr(fingerprint, "ROOT", tmp_path)
    return tmp_path / "liftline"


def edit(path):
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write("\n# An edit.\n")


@pytest.mark.parametrize(
    "name",
    ["attribution/sampler/graph.py", "weeks.py", "report/templates/page.html", "new/module.py"],
)
def test_an_edit_anywhere_changes_the_librarys_fingerprint(name, library):
    before = library_fingerprint.__wrapped__()
    edit(library / name)
    assert library_fingerprint.__wrapped__() != before


def test_neither_its_place_nor_caches_change_it(library, monkeypatch):
    for name in ("model/__pycache__/kernels.nbi", ".weeks.py.swp", "weeks.py~"):
        edit(library / name)
    of_the_copy = library_fingerprint.__wrapped__()
    monkeypatch.undo()
    assert of_the_copy == library_fingerprint.__wrapped__()


@pytest.mark.parametrize(
    ("name", "matters"),
    [("model/vector_math.py", True), ("weeks.py", True), ("report/words.py", False)],
)
def test_a_modules_fingerprint_follows_its_imports(name, matters, library):
    before = code_fingerprint.__wrapped__("liftline.model.state")
    edit(library / name)
    assert (code_fingerprint.__wrapped__("liftline.model.state") != before) == matters


def test_a_module_that_has_moved_is_an_error():
    with pytest.raises(ModuleNotFoundError, match=r"liftline\.gone"):
        code_fingerprint("liftline.model", "liftline.gone")


def test_every_import_is_found():
    graph = grimp.build_graph("liftline", cache_dir=None)
    modules = {name: fingerprint.ROOT / f"{name.replace('.', '/')}.py" for name in graph.modules}
    modules = {name: path for name, path in modules.items() if path.exists()}
    for name in modules:
        imported = {name, *graph.find_upstream_modules(name)} & modules.keys()
        assert source_files(name) == {modules[other] for other in imported}, name
