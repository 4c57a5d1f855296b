"""What the settings of several stages have in common."""

from pydantic import BaseModel, ConfigDict, Field


class StageSettings(BaseModel):
    """The settings of one stage. A field's docstring is its entry in docs/reference.md."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class DeviceSettings(StageSettings):
    """For a stage that runs a neural network."""

    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    """`auto`, `cpu`, `cuda` or `cuda:N`. `auto` takes CUDA when there is one."""


class LanguageSettings(StageSettings):
    """For a stage that chooses captions or transcribes speech."""

    language: str | None = Field(default=None, pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]+)*$")
    """Of speech, and of the captions to prefer. If none is given: the video's own, else detected."""


class CacheSettings(StageSettings):
    """For a stage whose faults the stage cache remembers."""

    retry_failed: bool = False
    """Try permanent failures again, although their input has not changed."""
