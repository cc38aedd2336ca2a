"""Settings for fitting arrays directly, without a project."""

from liftline.config.settings import Settings


def settings_with(**sections: object) -> Settings:
    """The given sections, and placeholders for the required keys. No source is ever read."""
    required = {"sources": ["unread.csv"], "date": "week", "target": "revenue", "channels": ["a"]}
    return Settings.model_validate(required | sections)
