"""The clip finder of a snapshot. A refresh, a search and `venet match` all get theirs here."""

from collections.abc import Sequence
from functools import partial

from storage.lake import Lake
from storage.manifest import Manifest, Reading
from tasks.matching.cached_encoder import CachedEncoder
from tasks.runtime.stage_cache import StageCache
from tasks.runtime.workers import IN_PROCESS, Workers
from tasks.training.contents import ItemContents
from tasks.training.languages import reranker_for
from tasks.training.word_files import Scripts, word_index
from venet.neural.encoder import TextEncoder
from venet.neural.pretrained import MULTILINGUAL_ENCODER, MULTILINGUAL_RERANKER, RERANKER
from venet.neural.reranker import Pair, RerankerError, rerank
from venet.progress import Progress, ignore_progress
from venet.retrieval.finder import Clip, ClipFinder
from venet.retrieval.inquiry import Question
from venet.retrieval.meaning import Meanings
from venet.text.languages import ENGLISH

PAIRS_PER_JOB = 512


class Finding:
    """A snapshot's clip finder. It does without a reranker that cannot be loaded, and says so in `notices`."""

    def __init__(
        self,
        lake: Lake,
        manifest: Manifest,
        contents: ItemContents,
        device: str,
        progress: Progress = ignore_progress,
        workers: Workers = IN_PROCESS,
        caches_questions: bool = True,
    ) -> None:
        """`contents` has all of the snapshot's videos."""
        self.reading = manifest.reading or _before_clips(manifest)
        self.scripts = Scripts(contents)
        self.index, self.vocabulary = word_index(lake, manifest.reading, contents)
        self.meanings = None
        if name := self.reading.encoder:
            encoder = CachedEncoder(name, device, StageCache(lake))
            self.meanings = Meanings(encoder, None if caches_questions else TextEncoder(name, device))
        self.unloadable: dict[str, RerankerError] = {}
        self._device, self._progress, self._workers = device, progress, workers
        self._finder = ClipFinder(self.scripts, self.index, self.meanings, self._rerank_all)

    @property
    def notices(self) -> list[str]:
        return [
            f"Clips were chosen without a reranker, so they are less sure. {error}"
            for error in self.unloadable.values()
        ]

    def clips(self, questions: Sequence[Question]) -> list[list[Clip]]:
        while True:
            for question in questions:
                name = reranker_for(self.reading, question.content.language)
                question.reranker = None if name in self.unloadable else name
            known_faults = len(self.unloadable)
            try:
                return self._finder.clips(questions, self._progress)
            except RerankerError:
                assert len(self.unloadable) > known_faults

    def _rerank_all(self, name: str, pairs: Sequence[Pair]) -> list[float]:
        verdicts: list[float] = []
        try:
            for some in self._workers.in_blocks("rerank", partial(rerank, name, self._device), pairs, PAIRS_PER_JOB):
                verdicts += some
                self._progress("reranking", len(verdicts), len(pairs))
        except RerankerError as error:
            self.unloadable[name] = error
            raise
        return verdicts


def _before_clips(manifest: Manifest) -> Reading:
    """Such a snapshot has no vectors of sentences, and making them would take as long as a first refresh."""
    has_models = manifest.chosen_model != "tfidf"
    return Reading(
        made_from=[],
        index="",
        video_languages=[ENGLISH],
        question_languages=[],
        encoder=None,
        translator=MULTILINGUAL_ENCODER if has_models else None,
        reranker=RERANKER if has_models else None,
        multilingual_reranker=MULTILINGUAL_RERANKER if has_models else None,
        has_translated=False,
    )
