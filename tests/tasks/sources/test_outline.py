import pytest

from tasks.sources.outline import OutlineWalker, Topic
from tasks.sources.records import ExerciseRecord, Listing, SkillRecord, VideoRecord


def lesson(topic_id, *children):
    return Topic(topic_id, topic_id.title(), "lesson", list(children), link_kind=f"same_{topic_id}")


def skill(skill_id):
    return SkillRecord(skill_id, "somewhere", load=list)


def walked(*outline, **options):
    listing = Listing("course")
    OutlineWalker(listing, **options).add(list(outline))
    return listing


def links_of(listing):
    return [tuple(link.values()) for link in listing.links]


def test_what_stands_in_several_topics_is_listed_once():
    video = VideoRecord("v")
    listing = walked(lesson("unit", lesson("a", video, video), lesson("b", video)), lesson("a", video))
    assert [(topic["topic_id"], topic["parent_id"]) for topic in listing.topics] == [
        ("unit", None),
        ("a", "unit"),
        ("b", "unit"),
    ]
    assert listing.videos == [video] and video.topic_ids == ["a", "b"]


@pytest.mark.parametrize(("links_across_levels", "further"), [(False, []), (True, [("v", "far", "same_unit")])])
def test_a_question_is_linked_once_by_the_nearest_topic_with_videos(links_across_levels, further):
    unit = lesson("unit", lesson("a", VideoRecord("v"), skill("near")), lesson("quiz", skill("far")))
    assert links_of(walked(unit, links_across_levels=links_across_levels)) == [("v", "near", "same_a"), *further]


def test_the_questions_of_a_topic_that_is_their_skill_share_one_link():
    questions = [ExerciseRecord(name, "somewhere", skill_id) for name, skill_id in ("1a", "2a", "3b")]
    assert walked(lesson("a", VideoRecord("v"), *questions)).links == [
        {"video_id": "v", "skill_id": "a", "kind": "same_a"},
        {"video_id": "v", "exercise_id": "3", "kind": "same_a"},
    ]


def test_a_lesson_with_too_many_pairs_is_one_failure_and_keeps_its_items():
    videos = [VideoRecord(str(number)) for number in range(101)]
    listing = walked(lesson("all", *videos, *(skill(str(number)) for number in range(100))))
    [failure] = listing.failures
    assert failure.reason.startswith("All: its 101 videos and 100 exercises")
    assert (len(listing.videos), len(listing.skills), listing.links) == (101, 100, [])
