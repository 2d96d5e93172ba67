"""Where Teachback keeps its data."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from blocks.support.errors import TeachbackError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TEACHBACK_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("teachback"))


def home(*parts: str) -> Path:
    """A folder in `TEACHBACK_HOME`, made if it is missing."""
    folder = Settings().home.expanduser().absolute().joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TeachbackError(f"Cannot use {folder} for data: {error.strerror}. Set TEACHBACK_HOME.") from error
    return folder
