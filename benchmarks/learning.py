"""How `venet-plus` gains from links and reviews, with its adapter and without.

    python -m benchmarks.learning LAKE LABELS.csv

LABELS has links of new videos to new skills. The *known* figure is for new videos whose skills may be linked to others:
a third of the lake's own linked videos are held out for it. A simulated editor reviews the other videos' three best
skills, and marks a pair as right if the lake links it.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.courses import LabelledCourse
from storage.lake import Lake
from tasks.catalog.labels import training_corpus
from venet.metrics import ranking_quality
from venet.models.content import Links
from venet.models.plus.embedder import Recipe
from venet.models.plus.learning import Calibration, Learner
from venet.models.plus.model import PlusModel
from venet.models.plus.reading import read_exercises, read_videos
from venet.vectors import averaging

SHARES = (0.1, 0.3, 1)
"""Of the linked videos that are not held out."""
REVIEWED_SKILLS = 3


class Curve:
    """Trains one recipe on a part of a course's links, and measures it on the rest and on the labels."""

    def __init__(self, course: LabelledCourse, recipe: Recipe) -> None:
        catalog = course.catalog
        self._course = course
        self._skills = catalog.skills.of_exercise
        self._skill_means = averaging(self._skills)

        # Much of the training does not depend on the links, so one learner serves the whole curve.
        self._encoder = course.settings.text_encoder()
        videos = read_videos(self._encoder, catalog.videos)
        exercises = read_exercises(self._encoder, catalog.exercises, recipe.speaks_tex)
        self._learner = Learner(videos, exercises, recipe, course.settings.seed, course.settings.device)

        links = training_corpus(catalog, course.manifest.tables).labels.similar
        shuffled = [(video, links[video]) for video in np.random.default_rng(0).permutation(sorted(links)).tolist()]
        held_out_count = len(shuffled) // 3
        self._held_out = dict(shuffled[:held_out_count])
        self._for_training = shuffled[held_out_count:]

    def links(self, share: float) -> Links:
        return dict(self._for_training[: round(share * len(self._for_training))])

    def similarities(self, right: Links, wrong: Links) -> np.ndarray:
        """Of every video to every exercise, after training on these pairs."""
        matcher = self._course.matcher(PlusModel(self._encoder, self._learner.fit(right, wrong), Calibration()))
        return matcher.similarities(matcher.every_video, matcher.questions(self._course.catalog.exercises))

    def reviews(self, similarities: np.ndarray, links: Links) -> tuple[Links, Links]:
        """The right and the wrong pairs among each video's best skills. A skill's first exercise stands for it."""
        right: Links = {}
        wrong: Links = {}
        for video, linked in links.items():
            for skill in np.argsort(-(similarities[video] @ self._skill_means))[:REVIEWED_SKILLS]:
                exercise = int(np.flatnonzero(self._skills == skill)[0])
                (right if exercise in linked else wrong).setdefault(video, []).append(exercise)
        return right, wrong

    def link_count(self, links: Links) -> int:
        """How many pairs of a video and a skill they hold."""
        return sum(len(set(self._skills[exercises])) for exercises in links.values())

    def figures(self, similarities: np.ndarray) -> str:
        new = self._video_to_skill(similarities, self._course.links)
        known = self._video_to_skill(similarities, self._held_out)
        to_video = self._course.figure(similarities[:, self._course.positions]).value
        return f"video to skill {new:.3f}, question to video {to_video:.3f}, known skills {known:.3f}"

    def _video_to_skill(self, similarities: np.ndarray, links: Links) -> float:
        qualities = [
            ranking_quality(similarities[video] @ self._skill_means, self._skills[linked].tolist())
            for video, linked in links.items()
        ]
        return float(np.mean([ndcg for ndcg, _, _ in qualities]))


def main(lake: Path, labels: Path) -> None:
    course = LabelledCourse(Lake(lake), labels)
    for name, recipe in (("with the adapter", Recipe()), ("without", Recipe(adapter=0))):
        curve = Curve(course, recipe)
        untaught = curve.similarities({}, {})
        print(f"{name}\n  no links: {curve.figures(untaught)}", flush=True)
        for share in SHARES:
            links = curve.links(share)
            linked = curve.similarities(links, {})
            print(f"  {curve.link_count(links)} links: {curve.figures(linked)}")
            reviewed = curve.similarities(*curve.reviews(untaught, links))
            print(f"  {REVIEWED_SKILLS * len(links)} reviews: {curve.figures(reviewed)}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
