"""How `venet-plus` gains from links and reviews, with its adapter and without.

    python -m benchmarks.learning LAKE LABELS.csv

LABELS has links of new videos to new skills. The *known* figure is for new videos whose skills may be linked to others:
a third of the lake's own linked videos are held out for it. A simulated editor reviews the other videos' three best
skills, and marks a pair as right if the lake links it.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from venet.models.blend import blend

from benchmarks.courses import LabelledCourse
from storage.lake import Lake
from tasks.catalog.labels import corpus_of
from tasks.matching.word_index import word_matcher
from tasks.runtime.stage_cache import StageCache
from venet.metrics import ranking_quality
from venet.models.content import Links
from venet.models.plus.embedder import Recipe
from venet.models.plus.learning import Learner
from venet.models.plus.reading import read_exercises, read_videos
from venet.neural.encoder import TextEncoder

SHARES, REVIEWED_SKILLS = (0.1, 0.3, 1), 3


class Curve:
    """Trains on a part of a course's links, and measures on the rest and on the labels."""

    def __init__(self, course: LabelledCourse) -> None:
        lake, manifest, self._course = course.lake, course.manifest, course
        corpus = corpus_of(lake, manifest.tables, course.contents)
        assert manifest.reading and manifest.reading.encoder
        encoder = TextEncoder(manifest.reading.encoder, "auto", StageCache(lake))
        self._videos = read_videos(encoder, corpus.videos)
        self._exercises = read_exercises(encoder, corpus.exercises, speaks_tex=True)
        self._words = word_matcher(lake, manifest, course.contents).videos(0, len(self._videos))
        _, self._means = course.contents.skill_means()
        self._skills = self._means.indices
        order = np.random.default_rng(0).permutation(sorted(corpus.labels.similar)).tolist()
        links = [(video, corpus.labels.similar[video]) for video in order]
        self._known, self.links = dict(links[: len(links) // 3]), dict(links[len(links) // 3 :])

    def learner(self, recipe: Recipe) -> Learner:
        return Learner(self._videos, self._exercises, recipe, seed=0, device="auto")

    def scores(self, learner: Learner, links: Links, wrong: Links) -> np.ndarray:
        space = learner.fit(links, wrong)
        videos = np.stack([space.embed_video(video, segment_count=1)[0] for video in self._videos])
        return blend(videos @ space.embed_exercises(self._exercises).T, self._words)

    def reviews(self, scores: np.ndarray, links: Links) -> tuple[Links, Links]:
        right: Links = {}
        wrong: Links = {}
        for video, linked in links.items():
            for skill in np.argsort(-(scores[video] @ self._means))[:REVIEWED_SKILLS]:
                exercise = int(np.flatnonzero(self._skills == skill)[0])
                (right if exercise in linked else wrong).setdefault(video, []).append(exercise)
        return right, wrong

    def pair_count(self, links: Links) -> int:
        return sum(len(set(self._skills[exercises])) for exercises in links.values())

    def figures(self, scores: np.ndarray) -> str:
        new, known = (self._video_to_skill(scores, links) for links in (self._course.links, self._known))
        to_video = self._course.figure(scores[:, self._course.positions]).value
        return f"video to skill {new:.3f}, question to video {to_video:.3f}, known skills {known:.3f}"

    def _video_to_skill(self, scores: np.ndarray, links: Links) -> float:
        qualities = [ranking_quality(scores[video] @ self._means, self._skills[links[video]]) for video in links]
        return float(np.mean([ndcg for ndcg, _, _ in qualities]))


def main(lake: Path, labels: Path) -> None:
    curve = Curve(LabelledCourse(Lake(lake), labels))
    for name, recipe in (("with the adapter", Recipe()), ("without", replace(Recipe(), adapter=0))):
        learner = curve.learner(recipe)
        untaught = curve.scores(learner, {}, {})
        print(f"{name}\n  no links: {curve.figures(untaught)}", flush=True)
        for share in SHARES:
            links = dict(list(curve.links.items())[: round(share * len(curve.links))])
            print(f"  {curve.pair_count(links)} links: {curve.figures(curve.scores(learner, links, {}))}")
            reviewed = curve.scores(learner, *curve.reviews(untaught, links))
            print(f"  {REVIEWED_SKILLS * len(links)} reviews: {curve.figures(reviewed)}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
