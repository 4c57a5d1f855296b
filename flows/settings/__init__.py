"""Every stage's settings under one flat set of names: from flags or flow parameters, `VENET_*`, then `venet.toml`.

A stage's own model lies beside that stage in `tasks`, which cannot import from here.
"""

import tomllib
from typing import Any, Self, TypeVar, cast

from pydantic import ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, TomlConfigSettingsSource

from flows.settings.run import PlacementSettings, PublishSettings, RunSettings
from storage.manifest import Manifest
from tasks.ingest.settings import BoardSettings, SceneSettings, SegmentSettings, SpeechSettings
from tasks.publishing.settings import CheckSettings, ExportSettings
from tasks.runtime.settings import StageSettings
from tasks.scoring.settings import RelateSettings
from tasks.sources.http.settings import CrawlSettings
from tasks.sources.khan.editions import language_of_site
from tasks.training.settings import EncodeSettings, TrainSettings
from venet.errors import CallError

_Part = TypeVar("_Part", bound=StageSettings)


class Settings(
    BaseSettings,
    RunSettings,
    PlacementSettings,
    CrawlSettings,
    SceneSettings,
    BoardSettings,
    SpeechSettings,
    SegmentSettings,
    CheckSettings,
    EncodeSettings,
    TrainSettings,
    RelateSettings,
    ExportSettings,
    PublishSettings,
):
    """All settings of a run. docs/reference.md is made from these."""

    model_config = SettingsConfigDict(env_prefix="VENET_", env_ignore_empty=True, toml_file="venet.toml")

    def of(self, stage: type[_Part]) -> _Part:
        """Just the settings of one stage. They still know which of them the user gave."""
        values = {name: getattr(self, name) for name in stage.model_fields}
        return cast(_Part, stage.model_construct(self.model_fields_set.intersection(values), **values))

    def for_source(self, source: str, manifest: Manifest) -> Self:
        """What is not given now is as it was when the source was last crawled. A translated site sets the language."""
        kept = manifest.crawl_settings.get(source, {})
        changes = {name: kept[name] for name in kept.keys() - self.model_fields_set}
        if language := language_of_site(source):
            changes["language"] = language
        return self.model_copy(update=changes)

    def for_the_record(self) -> dict[str, Any]:
        """As a manifest keeps them. A lake can be moved, so its path is left out."""
        return self.model_dump(mode="json", exclude={"lake"})

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls)


def load_settings(overrides: dict[str, Any] | None = None, **more: Any) -> Settings:
    """An override of None means that it was not given."""
    given = {name: value for source in (overrides or {}, more) for name, value in source.items() if value is not None}
    try:
        return Settings(**given)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise CallError(f"venet.toml is not valid TOML in plain UTF-8: {error}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            raise CallError(f"There is no setting {name!r}. Choose from: {', '.join(Settings.model_fields)}.") from None
        value = "that URL" if "://" in str(problem["input"]) else repr(str(problem["input"]))  # it may hold a secret
        value = "that" if name == "cookies_file" else value
        raise CallError(
            f"The setting {name} cannot be {value}: {problem['msg']}. "
            f"Correct its flag, VENET_{name.upper()} or venet.toml."
        ) from None
