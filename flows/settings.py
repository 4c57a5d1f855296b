"""Settings, from flags or flow parameters, then `VENET_*` variables, then `venet.toml`."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, FilePath, ValidationError, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, TomlConfigSettingsSource

from storage.manifest import Manifest
from tasks.crawl.settings import DEFINING_SETTINGS, CrawlSettings
from venet._pretrained import ENCODER, MULTILINGUAL_ENCODER, MULTILINGUAL_RERANKER, RERANKER, Pretrained
from venet.cores import usable_cores
from venet.errors import CallError
from venet.recommend import DEFAULT_METHOD, Method
from venet.video.scenes import AbmSettings

if TYPE_CHECKING:
    from venet.models.base import ModelSettings

# Each worker may hold a Whisper model, so memory runs out before cores do.
MOST_DEFAULT_WORKERS = 4


class Settings(BaseSettings, CrawlSettings):
    """docs/reference.md is made from these."""

    model_config = SettingsConfigDict(env_prefix="VENET_", env_ignore_empty=True, toml_file="venet.toml")

    lake: Path = Path("lake")
    """The lake's folder."""
    model: str | None = None
    """One of the models. If none is given: the lake's last choice, else `venet-plus`."""
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    """`auto`, `cpu`, `cuda` or `cuda:N`. `auto` takes CUDA when there is one."""
    workers: int | None = Field(None, ge=1, le=256)
    """Videos processed at once: by default the cores, up to 4. Each worker may hold a Whisper model."""

    allow_loss: bool = False
    """Let a source lose over a fifth of its items, or all of them when it cannot be reached."""
    retry_failed: bool = False
    """Try permanent failures again, although their input has not changed."""
    retrain: bool = False
    """Train although it is not due."""
    retrain_share: float = Field(0.1, ge=0)
    """The share of links that has to change before the model is trained again."""
    accept_worse: bool = False
    """Use a new model although it has lost to the current one."""
    report_dir: Path | None = None
    """A folder to which each refresh writes the report."""
    keep_snapshots: int | None = Field(None, ge=1)
    """If given, each refresh ends with a vacuum that keeps this many."""
    lock_wait_seconds: float = Field(600, ge=0)
    """How long a run waits for another that is writing to the lake."""
    worker_wait_seconds: float = Field(120, gt=0)
    """How long a run waits for a GPU or Dask worker, or for a sign of life from a GPU worker."""
    use_gpu_pool: bool = False
    """Hand training and scoring to the `venet-gpu` work pool."""
    dask_address: str | None = Field(None, pattern=r"^(\w+://)?\S+:\d+$")
    """A Dask scheduler, such as `tcp://host:8786`, for media, encoding and scoring."""
    notify_block: str | None = Field(None, pattern=r"^[\w-]+/[\w-]+$")
    """A Prefect notification block, such as `slack-webhook/ops`."""

    transcribe: bool = True
    """Run Whisper on videos without captions. When off, earlier transcripts are still used."""
    whisper_model: str = "base"
    """A size, or a folder with a Hugging Face Whisper model."""
    whisper_engine: Literal["auto", "faster-whisper", "openai-whisper"] = "auto"
    """`auto`, `faster-whisper` or `openai-whisper`."""
    read_board: bool = True
    """Fill `board_text`. When off, earlier readings are still used."""
    media_timeout_seconds: float = Field(3600, gt=0)
    """Time allowed for one file. Speech gets 10 more seconds for each second of sound."""

    abm_match_score: float = Field(0.8, gt=0, le=1)
    """Correlation at which a scrolled block counts as found in the keyframe."""
    abm_missing_share: float = Field(0.3, ge=0, lt=1)
    """Share of ink not found that makes a new scene."""
    min_scene_seconds: float = Field(2.0, gt=0)
    """Anything shorter is a transition."""
    segment_words: int = Field(100, ge=10)
    """The usual length of a segment."""

    recommender: Method = DEFAULT_METHOD
    """The method behind `related_videos`."""
    encoder: str = ENCODER
    """A name on Hugging Face, or a folder, as are the next three. If it is given, it serves every language."""
    multilingual_encoder: str = MULTILINGUAL_ENCODER
    """The encoder of a course that is not all English. It also translates questions into the videos' words."""
    reranker: str = RERANKER
    """The cross-encoder that picks clips for English questions on English videos, or `none`."""
    multilingual_reranker: str = MULTILINGUAL_RERANKER
    """The same for all other questions."""
    glove: FilePath | None = None
    """A GloVe text file for the paper's models, in place of the encoder's word embeddings."""
    max_epochs: int = Field(30, ge=1)
    """For the paper's models."""
    learning_rate: float = Field(0.0001, gt=0, le=1)
    """For the paper's models."""
    seed: int = Field(0, ge=0, lt=2**32)
    """For training, and for the links that `venet evaluate` holds out."""

    @property
    def abm(self) -> AbmSettings:
        return AbmSettings(self.abm_match_score, self.abm_missing_share, self.min_scene_seconds)

    @property
    def for_models(self) -> "ModelSettings":
        from venet.models.base import ModelSettings  # it imports NumPy, which `venet sql` does without

        return ModelSettings(self.encoder, self.glove, self.max_epochs, self.seed, self.device, self.learning_rate)

    @property
    def _pretrained(self) -> Pretrained:
        given = self.encoder if "encoder" in self.model_fields_set else None
        return Pretrained(given, self.multilingual_encoder, self.reranker, self.multilingual_reranker)

    @property
    def worker_count(self) -> int:
        return self.workers or min(usable_cores(), MOST_DEFAULT_WORKERS)

    def for_source(self, source: str, manifest: Manifest) -> Self:
        """What is not given now is as it was when the source was last crawled."""
        kept = manifest.crawl_settings.get(source, {})
        return self.model_copy(update={name: kept[name] for name in kept.keys() - self.model_fields_set})

    def to_keep(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(DEFINING_SETTINGS), exclude_unset=True)

    @field_validator("lake")
    @classmethod
    def _is_not_a_file(cls, lake: Path) -> Path:
        if lake.is_file():
            raise ValueError("a lake is a folder, and this is a file")
        return lake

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
        raise CallError(
            f"The setting {name} cannot be {str(problem['input'])!r}: {problem['msg']}. "
            f"Correct its flag, VENET_{name.upper()} or venet.toml."
        ) from None
