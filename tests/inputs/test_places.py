"""Each variable of the weekly table can be traced to its file and column."""

from tests.inputs.helpers import ADS, SALES, ads_source, random_rows, sources_of


def test_a_variable_names_its_file_and_column(tmp_path):
    rows = random_rows().rename(columns={"tv": "TV Cost"}).assign(offer=["a", "a", "b"] * 20)
    sources = sources_of(
        tmp_path, rows, channels={"tv": "tv_cost"}, controls=["offer"], holidays="US"
    )
    assert sources.place_of("tv", "spend") == ("data.csv", "TV Cost")
    assert sources.place_of("offer: b", "control") == ("data.csv", "offer")
    assert sources.place_of("holiday: Labor Day", "control") == ("liftline.yaml", "holidays")


def test_a_channel_in_campaign_rows_names_the_column_of_spend(tmp_path):
    sources = sources_of(tmp_path, {"ads.csv": ADS}, sources=[SALES, ads_source()])
    assert sources.place_of("search", "spend") == ("ads.csv", "spend")
