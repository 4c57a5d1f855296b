"""The taught recipe's input: a text is a sequence of phrases, each with its vector from the pretrained encoder."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from venet.models.content import ExerciseContent, VideoContent
from venet.models.paper.blocks import Dimensions
from venet.models.paper.inputs import Inputs, PreparedSegment, PreparedVideo
from venet.models.plus.reading import encoded_texts
from venet.models.texts import any_sentences, for_encoder, lines_by_segment
from venet.neural.encoder import TextEncoder
from venet.text.words import split_words

MAX_PHRASES = 24
"""A segment of the usual length has about eight."""
MARKS = 2
"""After its vector, a phrase has a mark that is 1 for a title, and then its length."""
LONG_PHRASE_WORDS = 30


class PhraseInputs(Inputs):
    """Each segment opens with its video's title, and each exercise with its own. An empty text is left out.

    The texts are those of `venet-plus`, so the two share their cached vectors.
    """

    def __init__(self, encoder: TextEncoder, dimensions: Dimensions, device: torch.device) -> None:
        super().__init__([], dimensions, device)
        self._encoder = encoder

    def prepare_videos(self, videos: Sequence[VideoContent]) -> list[PreparedVideo]:
        vectors = iter(self._encoder.item_vectors([texts for video in videos for texts in encoded_texts(video)]))
        return [self._video(video, list(islice(vectors, len(encoded_texts(video))))) for video in videos]

    def prepare_exercises(self, exercises: Sequence[ExerciseContent]) -> list[Tensor]:
        texts = [for_encoder(exercise) for exercise in exercises]
        return [self._phrases(*each) for each in zip(texts, self._encoder.item_vectors(texts), strict=True)]

    def word_batch(self, texts: Sequence[Tensor]) -> Tensor:
        """(texts, longest, vector and marks). Padding is all zeros."""
        return pad_sequence(list(texts), batch_first=True).float()

    def _video(self, video: VideoContent, vectors: list[np.ndarray]) -> PreparedVideo:
        if any_sentences(video):
            said_vectors, (title_vector, *_) = vectors
            said = lines_by_segment(video)
        else:  # each segment was encoded whole, after the title
            (all_vectors,), ((_, *texts),) = vectors, encoded_texts(video)
            title_vector, said_vectors = all_vectors[0], all_vectors[1:]
            said = [[text] for text in texts[: len(video.segments)]]
        waiting, prepared = iter(said_vectors), []
        for lines, picture in zip(said, self._pictures(video), strict=True):
            own_vectors = np.stack([title_vector, *islice(waiting, len(lines))])
            prepared.append(PreparedSegment(self._phrases([video.heading, *lines], own_vectors), picture))
        return prepared

    def _phrases(self, texts: Sequence[str], vectors: np.ndarray) -> Tensor:
        """The first text is a title. With nothing to read, there is one row of padding."""
        is_title = np.arange(len(texts)) == 0
        lengths = [min(1, len(split_words(text)) / LONG_PHRASE_WORDS) for text in texts]
        rows = np.column_stack([vectors, is_title, lengths])[vectors.any(axis=1)][:MAX_PHRASES]
        return torch.tensor(rows if len(rows) else np.zeros((1, rows.shape[1])), dtype=torch.half, device=self._device)


def without_title(phrases: Tensor) -> Tensor:
    """For a segment that opens with its title. If that is all it has, the title stays."""
    return phrases[1:] if len(phrases) > 1 else phrases
