import pytest


@pytest.fixture(autouse=True)
def undrawn(request, monkeypatch):
    """Replayed runs test storage, many times over. `tests/report` has the charts."""
    if "replayed" in request.fixturenames:
        monkeypatch.setattr("liftline.week.runner.Runner._drawn", lambda runner, week: None)
