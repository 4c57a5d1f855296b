"""Reading a draft's texts: their languages, the models that those call for, and the index of their words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from storage.manifest import Manifest, Reading
from storage.parquet import row_count, write_rows
from storage.tables import READINGS
from tasks.catalog.catalog import TEXT_TABLES, Catalog
from tasks.catalog.languages import is_english, notable_languages
from tasks.matching.cached_encoder import CachedEncoder
from tasks.matching.word_index import write_word_index
from tasks.runtime.draft import Draft
from tasks.runtime.stage_cache import Stage, StageCache, log
from tasks.runtime.workers import StageContext
from tasks.training.item_readings import recall_plain_texts, with_languages
from tasks.training.settings import EncodeSettings
from venet.models import PAPER_MODELS
from venet.models.base import ModelSettings
from venet.models.content import ExerciseContent, VideoContent
from venet.neural.encoder import TextEncoder
from venet.neural.pretrained import ENCODER
from venet.progress import Progress
from venet.retrieval.transcript import Transcripts
from venet.retrieval.translation import translated
from venet.retrieval.vocabulary import with_language
from venet.text.languages import ENGLISH, NAMES


class _Found(BaseModel):
    """What reading the texts gave."""

    index: str
    counted_index: str | None
    readings: str
    video_languages: list[str]
    question_languages: list[str]
    notices: list[str]


READ = Stage("read", version=9, result_type=_Found)


def read_texts(context: StageContext, draft: Draft, settings: EncodeSettings) -> Draft:
    """A lake whose model is `tfidf` downloads nothing, so it gets no encoder, translator or reranker."""
    lake, manifest, cache = context.lake, draft.manifest, StageCache(context.lake)
    tables, has_models = manifest.tables, (settings.model or manifest.chosen_model) != "tfidf"
    if not row_count(lake, tables["videos"]):
        log.info("There are no videos to read.")
        return draft.extended(tables={"readings": write_rows(lake, READINGS, [])}, reading=None)

    def usable(name: str) -> str | None:
        """A folder is remembered by its whole path, since a search may start elsewhere."""
        if not has_models or name.lower() == "none":
            return None
        return str(Path(name).resolve()) if Path(name).is_dir() else name

    translator = usable(settings.multilingual_encoder)
    found = _read_once(cache, manifest, translator, settings, context.progress)
    languages = [*found.video_languages, *found.question_languages]
    is_encoder_given = "encoder" in settings.model_fields_set
    reading = Reading(
        made_from=[tables[name] for name in TEXT_TABLES],
        **found.model_dump(exclude={"readings", "notices"}),
        encoder=usable(
            settings.encoder if is_encoder_given or is_english(*languages) else settings.multilingual_encoder
        ),
        translator=translator,
        reranker=usable(settings.reranker),
        multilingual_reranker=usable(settings.multilingual_reranker),
        max_clip_seconds=settings.max_clip_seconds,
    )
    names = " and ".join(NAMES[language] for language in dict.fromkeys(languages))
    log.info(f"The texts are in {names}. The encoder is {reading.encoder or 'none'}.")
    return draft.extended(cache.records, {"readings": found.readings}, found.notices, reading=reading)


def for_lake(settings: ModelSettings, model: str, manifest: Manifest) -> ModelSettings:
    """With the encoder that the lake's languages chose in place of the default one."""
    chosen = manifest.reading.encoder if manifest.reading else None
    if chosen and settings.encoder == ENCODER and model not in PAPER_MODELS:
        return replace(settings, encoder=chosen)
    return settings


def _read_once(
    cache: StageCache, manifest: Manifest, translator: str | None, settings: EncodeSettings, progress: Progress
) -> _Found:
    lake, texts = cache.lake, {name: manifest.tables[name] for name in TEXT_TABLES}
    is_multilingual = settings.encoder == settings.multilingual_encoder

    def read() -> _Found:
        progress("indexing words", 0, 1)
        catalog = Catalog(lake, texts)
        transcripts = Transcripts(with_languages(catalog, cache))
        earlier = None if settings.retrain else manifest.reading
        vocabulary, index, counted_index = write_word_index(lake, transcripts, catalog.exercises, earlier)
        exercises = [replace(exercise, language=vocabulary.language) for exercise in catalog.exercises]
        recall_plain_texts(exercises, cache)
        exercises = [with_language(exercise, vocabulary) for exercise in exercises]
        video_languages = notable_languages(video.language for video in transcripts.videos)
        question_languages = notable_languages(exercise.language for exercise in exercises)
        is_all_english = is_english(*video_languages, *question_languages)
        if translator and is_all_english and not is_multilingual:  # any other course gets a multilingual encoder
            encoder = CachedEncoder(translator, settings.device, cache)
            exercises = _translated(exercises, transcripts, vocabulary.language, encoder)
        catalog = catalog.with_readings(transcripts, exercises)
        progress("indexing words", 1, 1)
        return _Found(
            index=index,
            counted_index=counted_index,
            readings=catalog.tables[READINGS.name],
            video_languages=video_languages,
            question_languages=question_languages,
            notices=_notices(catalog.videos, exercises, vocabulary.language, is_all_english, bool(translator)),
        )

    def may_serve(found: _Found) -> bool:
        files = filter(None, (found.index, found.counted_index, found.readings))
        return all(map(lake.is_intact, files)) and not (settings.retrain and found.counted_index)

    return cache.once(READ, [texts, translator, is_multilingual], read, may_serve)


def _translated(
    exercises: Sequence[ExerciseContent], transcripts: Transcripts, language: str, translator: TextEncoder
) -> list[ExerciseContent]:
    foreign = {place: each for place, each in enumerate(exercises) if each.language != language}
    restated = dict(zip(foreign, translated(list(foreign.values()), transcripts, language, translator), strict=True))
    return [restated.get(place, exercise) for place, exercise in enumerate(exercises)]


def _notices(
    videos: Sequence[VideoContent],
    exercises: Sequence[ExerciseContent],
    main: str,
    is_all_english: bool,
    has_translator: bool,
) -> list[str]:
    def counted(languages: list[str]) -> str:
        return ", ".join(f"{count:,} in {NAMES[language]}" for language, count in Counter(languages).most_common())

    notices = []
    if (foreign := [each.language for each in exercises if each.language != main]) and not has_translator:
        notices.append(
            f"Some questions are not in {NAMES[main]}, so they may match badly: {counted(foreign)}. "
            "Matching across languages needs multilingual_encoder, and another model than tfidf."
        )
    if restated := [each.language for each in exercises if each.is_translated]:
        notices.append(
            f"A few questions are not in {NAMES[main]}, and get no strong clip: {counted(restated)}. The table "
            "readings names them. To serve them too, set encoder to the multilingual one."
        )
    if is_all_english and (others := [each.language for each in videos if each.language != ENGLISH]):
        notices.append(
            f"A few videos are not in English, and may match badly: {counted(others)}. The table readings names them. "
            "To serve them too, set encoder to a multilingual one."
        )
    return notices
