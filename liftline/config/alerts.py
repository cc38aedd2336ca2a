"""Settings that say whom to tell when a run fails."""

from pydantic import Field, field_validator

from liftline.config.section import Section


class Alerts(Section):
    webhook: str | None = Field(
        None,
        description="A URL to POST to when a run fails or a week is withheld. Write `${NAME}` "
        "to read a secret one from the environment.",
    )

    @field_validator("webhook")
    @classmethod
    def _is_a_url(cls, url: str) -> str:
        if not url.lower().startswith(("https://", "http://", "${")):
            raise ValueError("give a URL that starts with https://, or ${NAME} of a variable")
        return url
