import pytest

from tests.report.helpers import report_data_of


@pytest.fixture(scope="session")
def report_data(backfilled):
    return report_data_of(backfilled)
