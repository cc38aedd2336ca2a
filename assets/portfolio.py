"""The tables across a portfolio's projects."""

from collections.abc import Iterator

import dagster as dg

from assets.specs import LATEST, column_schema
from liftline.api.portfolio_summary import publish_summary
from liftline.storage.output import OutputFolder
from liftline.storage.portfolio import Portfolio
from liftline.tables.portfolio import PORTFOLIO, PORTFOLIO_TABLES
from resources.clock import local_now


def portfolio_assets(portfolio: Portfolio) -> dg.AssetsDefinition:
    specs = [
        dg.AssetSpec(
            table.name,
            description=table.description,
            group_name="portfolio",
            kinds={"parquet"},
            deps=[dg.AssetKey([project, LATEST]) for project in portfolio.by_identifier],
            metadata={"dagster/column_schema": column_schema(table)},
        )
        for table in PORTFOLIO_TABLES
    ]

    @dg.multi_asset(specs=specs)
    def portfolio_summary() -> Iterator[dg.MaterializeResult]:
        current = Portfolio.open(portfolio.folder)
        tables = publish_summary(current, local_now().date())
        statuses = tables[PORTFOLIO]["status"].value_counts().to_dict()
        for table, rows in tables.items():
            path = dg.MetadataValue.path(str(OutputFolder(current.output).path(table, None)))
            metadata = {"dagster/row_count": len(rows), "path": path, "projects": statuses}
            yield dg.MaterializeResult(asset_key=table.name, metadata=metadata)

    return portfolio_summary
