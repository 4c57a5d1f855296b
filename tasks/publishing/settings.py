"""The settings of `check` and `export`."""

from urllib.parse import parse_qsl

from pydantic import Field, field_validator

from tasks.runtime.settings import LossSettings, StageSettings

PUBLIC_URL_OPTIONS = {"region", "scheme", "endpoint_override", "allow_bucket_creation", "retry_limit_seconds"}


class CheckSettings(LossSettings):
    """For the decision to publish a night, or to hold it back."""

    max_lost_clip_share: float = Field(default=0.2, ge=0, le=1)
    """The share of a source's exercises with a strong clip that may be left without one."""
    max_failure_rise: float = Field(default=0.2, ge=0, le=1)
    """By how much the share of a source's items that fail may rise in one run."""
    history_days: float = Field(default=400, ge=0)
    """How long the table `history` keeps a change."""


class ExportSettings(StageSettings):
    """For `export`."""

    export_to: str | None = None
    """A folder, or an object store's URL, to which each refresh exports its snapshot."""
    keep_exports: int | None = Field(default=None, ge=1)
    """If given, an export removes all but this many of the newest snapshots' folders."""

    @field_validator("export_to")
    @classmethod
    def _has_no_secret(cls, destination: str | None) -> str | None:
        _, _, address = (destination or "").partition("://")
        sign_in, _, _ = address.rpartition("@")
        options = {name for name, _ in parse_qsl(address.partition("?")[2])}
        if ":" in sign_in or options - PUBLIC_URL_OPTIONS:
            raise ValueError("settings are stored in the lake, so give credentials in the environment instead")
        return destination
