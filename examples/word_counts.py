"""An example of a model of your own. From this folder: venet refresh COURSE --model word_counts:WordCounts"""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer

from venet.models import ExerciseContent, Model, VideoContent

VECTORIZER = HashingVectorizer(n_features=4096, stop_words="english", alternate_sign=False)


class WordCounts(Model):
    """The cosine of two texts' counts of words."""

    def encode_videos(self, videos: Sequence[VideoContent]) -> list[np.ndarray]:
        encodings = []
        for video in videos:
            segments = [segment.text for segment in video.segments]
            whole = " ".join([video.title, *segments])
            encodings.append(VECTORIZER.transform([whole, *segments]).toarray())
        return encodings

    def encode_exercises(self, exercises: Sequence[ExerciseContent]) -> np.ndarray:
        return VECTORIZER.transform([f"{each.title} {each.text}" for each in exercises]).toarray()
