"""Reading a draft's texts: their languages, the models that those call for, and the index of their words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from storage.lake import Lake
from storage.manifest import Manifest, TableFiles, _Reading
from storage.parquet import read_rows, row_count, write_rows
from storage.tables import _READINGS
from tasks._choices import is_english, notable_languages
from tasks._stored_texts import TEXT_TABLES, reading_rows
from tasks._word_files import new_word_index, write_word_index
from tasks.contents import Contents, load_contents
from tasks.draft import Draft
from tasks.work import Stage, Work
from venet._clips.questions import translated, with_language
from venet._clips.vocabulary import Vocabulary
from venet._pretrained import ENCODER, Pretrained
from venet.models import PAPER_MODELS
from venet.models.base import ModelSettings
from venet.models.content import ExerciseContent, VideoContent
from venet.models.encoder import EncoderError
from venet.models.text_encoder import TextEncoder
from venet.progress import Progress
from venet.text._languages import ENGLISH, NAMES, declared_language, detect_language

READ = Stage("read", version=4)
SAMPLED_SEGMENTS, SAMPLED_VIDEOS = 3, 200


class _Found(BaseModel):
    """What reading the texts gave."""

    index: str
    readings: str
    video_languages: list[str]
    question_languages: list[str]
    has_translated: bool
    notices: list[str]


def read_texts(
    lake: Lake, draft: Draft, model: str | None, pretrained: Pretrained, device: str, progress: Progress
) -> Draft:
    """A lake whose model is `tfidf` downloads nothing, so it gets no encoder, translator or reranker."""
    manifest, work = draft.manifest, Work(lake, draft.stages)
    tables, has_models = manifest.tables, (model or manifest.chosen_model) != "tfidf"
    if not row_count(lake, tables["videos"]):
        manifest.reading, tables["readings"] = None, write_rows(lake, _READINGS, [])
        return draft

    def usable(name: str) -> str | None:
        """A folder is remembered by its whole path, since a search may start elsewhere."""
        if not has_models or name.lower() == "none":
            return None
        return str(Path(name).resolve()) if Path(name).is_dir() else name

    translator = usable(pretrained.multilingual_encoder)
    try:
        found = _read_once(work, tables, translator, device, progress)
    except EncoderError as error:
        if manifest.reading and manifest.reading.has_translated:
            raise  # tonight's answers would be worse than the published ones
        draft.notices.append(str(error))
        found = _read_once(work, tables, None, device, progress)
    by_language = ENCODER if is_english(*found.video_languages, *found.question_languages) else None
    tables["readings"] = found.readings
    manifest.reading = _Reading(
        made_from=[tables[name] for name in TEXT_TABLES],
        **found.model_dump(include={"index", "video_languages", "question_languages", "has_translated"}),
        encoder=usable(pretrained.encoder or by_language or pretrained.multilingual_encoder),
        translator=translator,
        reranker=usable(pretrained.reranker),
        multilingual_reranker=usable(pretrained.multilingual_reranker),
    )
    draft.notices += found.notices
    return draft


def drop_stale_reading(manifest: Manifest) -> None:
    """For a program that calls the other stages without this one."""
    if manifest.reading and manifest.reading.made_from != [manifest.tables[name] for name in TEXT_TABLES]:
        manifest.reading = None
        manifest.tables.pop("readings", None)


def for_lake(settings: ModelSettings, model: str, manifest: Manifest) -> ModelSettings:
    """With the encoder that the lake's languages chose in place of the default one."""
    chosen = manifest.reading.encoder if manifest.reading else None
    if chosen and settings.encoder == ENCODER and model not in PAPER_MODELS:
        return replace(settings, encoder=chosen)
    return settings


def _read_once(work: Work, tables: TableFiles, translator: str | None, device: str, progress: Progress) -> _Found:
    lake, texts = work.lake, {name: tables[name] for name in TEXT_TABLES}

    def read() -> dict[str, object]:
        progress("indexing words", 0, 1)
        contents = _with_video_languages(lake, texts, load_contents(lake, texts))
        index, vocabulary = new_word_index(contents)
        exercises = [with_language(exercise, vocabulary) for exercise in contents.exercises.values()]
        video_languages = notable_languages(video.language for video in contents.videos.values())
        question_languages = notable_languages(exercise.language for exercise in exercises)
        is_all_english = is_english(*video_languages, *question_languages)
        if translator:
            exercises = _translated(exercises, vocabulary, TextEncoder(translator, device, work.cache), is_all_english)
        rows = reading_rows(contents.videos, zip(contents.exercises, exercises, strict=True))
        progress("indexing words", 1, 1)
        return _Found(
            index=write_word_index(lake, index, vocabulary),
            readings=write_rows(lake, _READINGS, rows),
            video_languages=video_languages,
            question_languages=question_languages,
            has_translated=any(each.restated and each.language != vocabulary.language for each in exercises),
            notices=_notices(contents, exercises, vocabulary.language, is_all_english),
        ).model_dump()

    def is_intact(found: dict[str, str]) -> bool:
        return lake.is_intact(found["index"]) and lake.is_intact(found["readings"])

    return _Found(**work.once(READ, [texts, translator], read, is_intact))


def _with_video_languages(lake: Lake, tables: TableFiles, contents: Contents) -> Contents:
    """The text decides, since a declared language is often that of the speech. It settles a text that is too short."""
    samples = {video_id: _sample(video) for video_id, video in contents.videos.items()}
    some = list(samples.values())[:: 1 + len(samples) // SAMPLED_VIDEOS]
    usual = notable_languages(detect_language(sample, ENGLISH) for sample in some)[0]
    videos = dict(contents.videos)
    for row in read_rows(lake, tables["videos"], ["video_id", "language"]):
        language = detect_language(samples[row["video_id"]], declared_language(row["language"]) or usual)
        videos[row["video_id"]] = replace(videos[row["video_id"]], language=language)
    return replace(contents, videos=videos)


def _sample(video: VideoContent) -> str:
    """A board is left out, since it is read noisily."""
    said = (segment.text for segment in video.segments if segment.text)
    return " ".join([*islice(said, SAMPLED_SEGMENTS), video.title, video.description])


def _translated(
    exercises: Sequence[ExerciseContent], vocabulary: Vocabulary, translator: TextEncoder, is_for_encoder: bool
) -> list[ExerciseContent]:
    foreign = {place: each for place, each in enumerate(exercises) if each.language != vocabulary.language}
    restated = dict(
        zip(foreign, translated(list(foreign.values()), vocabulary, translator, is_for_encoder), strict=True)
    )
    return [restated.get(place, exercise) for place, exercise in enumerate(exercises)]


def _notices(contents: Contents, exercises: Sequence[ExerciseContent], main: str, is_all_english: bool) -> list[str]:
    def counted(languages: list[str]) -> str:
        return ", ".join(f"{count:,} in {NAMES[language]}" for language, count in Counter(languages).most_common())

    notices = []
    foreign = [each for each in exercises if each.language != main]
    if restated := [each.language for each in foreign if each.restated]:
        notices.append(f"Questions were translated word by word into {NAMES[main]}: {counted(restated)}.")
    if left := [each.language for each in foreign if not each.restated]:
        notices.append(
            f"Some questions are not in {NAMES[main]} and were not translated, so they may match badly: "
            f"{counted(left)}. Translating needs multilingual_encoder, and another model than tfidf."
        )
    if is_all_english and (others := [each.language for each in contents.videos.values() if each.language != ENGLISH]):
        notices.append(
            f"A few videos are not in English, and may match badly: {counted(others)}. The table readings names them. "
            "To serve them too, set encoder to a multilingual one."
        )
    return notices
