"""Cutting a listing down for a quick trial."""

from tasks.sources.records import Listing


def apply_limit(listing: Listing, limit: int) -> None:
    """Keep the first `limit` videos and the first `limit` skills, with what joins them."""
    skill_of = {each.exercise_id: each.skill_id or each.exercise_id for each in listing.exercises}
    skill_ids = list(dict.fromkeys([*skill_of.values(), *(skill.skill_id for skill in listing.skills)]))
    cut_videos, cut_skills = {video.video_id for video in listing.videos[limit:]}, set(skill_ids[limit:])
    listing.is_partial |= bool(cut_videos or cut_skills)
    listing.videos = listing.videos[:limit]
    listing.skills = [skill for skill in listing.skills if skill.skill_id not in cut_skills]
    listing.exercises = [each for each in listing.exercises if skill_of[each.exercise_id] not in cut_skills]
    listing.links = [
        link
        for link in listing.links
        if link["video_id"] not in cut_videos
        and skill_of.get(link.get("exercise_id", ""), link.get("skill_id")) not in cut_skills
    ]
    listing.coviews = [row for row in listing.coviews if not {row["video_id"], row["other_video_id"]} & cut_videos]
