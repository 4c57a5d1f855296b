"""Holding out videos and skills together, as new content arrives."""

from collections import defaultdict, deque
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from venet.models.content import Labels, Links

MIN_NEIGHBOURHOODS = 4


def held_out_links(labels: Labels, share: float, seed: int) -> Links:
    """Whole neighbourhoods of linked videos and skills. One that is too large is taken in part."""
    skills_of = {video: sorted(set(map(labels.skill, each))) for video, each in sorted(labels.similar.items())}
    videos_of = defaultdict(list)
    for video, skills in skills_of.items():
        for skill in skills:
            videos_of[skill].append(video)
    wanted, held = int(share * len(skills_of)), set[int]()
    for start in np.random.default_rng(seed).permutation(list(skills_of)).tolist():
        most, waiting = min(wanted, len(held) + max(1, wanted // MIN_NEIGHBOURHOODS)), deque([start])
        while waiting and len(held) < most:
            if (video := waiting.popleft()) not in held:
                held.add(video)
                for skill in skills_of[video]:
                    waiting += videos_of.pop(skill, [])
    return {video: labels.similar[video] for video in sorted(held)}


def without(labels: Labels, held_out: Links, more_videos: Collection[int] = ()) -> Labels:
    """The labels to train on: no link of a held-out video, and none to a held-out skill."""
    skills = {labels.skill(exercise) for exercises in held_out.values() for exercise in exercises}
    kept = {
        video: [exercise for exercise in exercises if labels.skill(exercise) not in skills]
        for video, exercises in labels.similar.items()
        if video not in held_out and video not in more_videos
    }
    marked = {
        video: each for video, each in labels.dissimilar.items() if video not in held_out and video not in more_videos
    }
    return replace(labels, similar={video: each for video, each in kept.items() if each}, dissimilar=marked)
