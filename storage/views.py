"""The views and macros that answer analysts' usual questions. One declaration gives their SQL and their comments."""

from dataclasses import dataclass

from storage.tables import (
    BEST_CLIPS,
    COPIES,
    END,
    EXERCISE_ID,
    HISTORY,
    SCORE,
    SEGMENT_INDEX,
    SKILL_ID,
    START,
    VIDEO_ID,
)

STRONG_SCORE = 0.5


@dataclass(frozen=True)
class View:
    """A named query over the tables, with the columns that it offers."""

    name: str
    comment: str
    query: str
    columns: tuple[str, ...]
    parameter: str | None = None
    """With one, it is a table macro. It takes an id, but DuckDB refuses a parameter that is named like a column."""
    own_comments: tuple[tuple[str, str], ...] = ()
    """For columns that mean something else here than in other views."""
    example: str = "''"
    """SQL for a value of the parameter, with which a new catalog is tried."""

    def comment_on(self, column: str) -> str:
        return dict(self.own_comments).get(column) or COLUMN_COMMENTS[column]


COLUMN_COMMENTS = {
    **{each.name: each.comment for each in (VIDEO_ID, EXERCISE_ID, SKILL_ID, SEGMENT_INDEX, START, END, SCORE)},
    "video_title": "The video's title.",
    "exercise_title": "The question's title.",
    "skill_title": "The skill's title.",
    "question": "The question's text. TeX is kept.",
    "said": "What is said in the segment.",
    "keyframe_path": "The segment's picture, relative to the lake.",
    "url": "Opens the video, at start_seconds where the row has them.",
    "rank": "The place in this list, from 1.",
    "rank_for_video": "Place among all questions or skills, for this video.",
    "rank_for_exercise": "Place of the video among all videos, for this question.",
    "rank_for_skill": "Place of the video among all videos, for this skill.",
    "is_linked": "True when a source links the video to this question or to its skill.",
    "exercise_count": "How many questions the skill has.",
    "related_video_id": "The recommended video.",
    "title": "The recommended video's title.",
    "typical": "The median of each video's best score for a skill.",
    "strong": f"A clip with this score answers its question: {STRONG_SCORE}, unless you SET VARIABLE strong_score.",
    "weak": "A match under this score is weak: half of typical, unless you SET VARIABLE weak_score.",
    "is_strong": "True when the clip answers the question. Where nothing fits, no clip is strong.",
    "is_copy": "True when a better clip comes from the same lesson under another id. Such clips rank last.",
    "verdict": "A reviewer's verdict on the pair: right or wrong. Null when there is none.",
    "has_estimated_times": "True when the times are a guess, since the video's transcript had none.",
}

# A local file has no address, so its path serves. Players other than YouTube's take a media fragment.
URL_MACRO = r"""
CREATE OR REPLACE MACRO url_at(address, seconds) AS CASE
    WHEN seconds IS NULL THEN address
    WHEN regexp_matches(address, '^https?://([\w-]+\.)*(youtube(-nocookie)?\.com|youtu\.be)/', 'i') THEN
        regexp_replace(
            regexp_replace(regexp_replace(split_part(address, '#', 1), '[?&](t|start)=[^&]*', '', 'g')
                || CASE WHEN contains(address, '/embed/') THEN '&start=' ELSE '&t=' END
                || floor(seconds)::BIGINT, '[?]', '&'),
            '&', '?'
        )
    ELSE split_part(address, '#', 1) || '#t=' || floor(seconds)::BIGINT
END;
COMMENT ON MACRO url_at IS 'An address that opens the video at this second.';
"""
_ADDRESS = r"""CASE
    WHEN youtube_id IS NOT NULL THEN 'https://www.youtube.com/watch?v=' || youtube_id
    WHEN videos.url IS NOT NULL THEN videos.url
    WHEN regexp_matches(media_path, '^https?://') THEN media_path
    WHEN starts_with(source, '/') THEN 'file://' || replace(replace(replace(replace(
        CASE WHEN starts_with(media_path, '/') THEN media_path
            WHEN ends_with(source, '/' || media_path) THEN source ELSE source || '/' || media_path END,
        '%', '%25'), ' ', '%20'), '#', '%23'), '?', '%3F')
END"""
_IS_LINKED = """EXISTS (
    FROM links WHERE links.video_id = pair.video_id AND links.skill_id = exercises.skill_id
    AND coalesce(links.exercise_id = pair.exercise_id, true)
)"""
_STRONG = f"coalesce(getvariable('strong_score')::DOUBLE, {STRONG_SCORE})"
_CLIP_FIELDS = "exercise_id, video_id, segment_index, start_seconds, end_seconds, score, text"
_VERDICTS = "(SELECT video_id, exercise_id, verdict FROM reviews)"
_JUDGED = f"""SELECT * FROM (
        SELECT {_CLIP_FIELDS}, rank, false AS has_marked_times
        FROM best_clips ANTI JOIN reviewed_clips USING (video_id, exercise_id)
        UNION ALL SELECT {_CLIP_FIELDS}, 0, has_marked_times FROM reviewed_clips
    ) LEFT JOIN {_VERDICTS} USING (video_id, exercise_id)"""
_IS_STRONG = f"coalesce(verdict = 'right', score >= {_STRONG})"
_STRONG_CLIPS = f"(FROM ({_JUDGED}) WHERE {_IS_STRONG})"
_STRONG_SKILL_PAIRS = f"SELECT video_id, skill_id FROM {_STRONG_CLIPS} JOIN exercises USING (exercise_id)"
# A marked video stands for its lesson, so a copy of a wrong one does not take its place.
_WITH_COPIES = f"""SELECT judged.*, verdict IS NULL AND 1 < row_number() OVER (
        PARTITION BY exercise_id, coalesce(original_video_id, video_id) ORDER BY verdict IS NULL, rank
    ) AS is_copy
    FROM ({_JUDGED}) AS judged LEFT JOIN video_copies USING (video_id)"""
RANKED = f"""SELECT * EXCLUDE (rank), (row_number() OVER (
        PARTITION BY exercise_id ORDER BY verdict IS NULL, is_copy, rank, score DESC, video_id
    ))::INTEGER AS rank
    FROM ({_WITH_COPIES}) WHERE verdict IS DISTINCT FROM 'wrong'"""
_CLIPS = f"""SELECT pair.*, videos.title AS video_title, {_IS_STRONG} AS is_strong,
        has_estimated_times AND NOT has_marked_times AS has_estimated_times, url_at({_ADDRESS}, start_seconds) AS url
    FROM ({RANKED}) AS pair JOIN videos USING (video_id) WHERE rank <= 25 OR verdict = 'right'"""
_QUESTIONS_OF_VIDEO = """
    SELECT video_id, exercise_id, score, rank_for_video, segment_index, start_seconds, end_seconds
    FROM (FROM matches WHERE video_id = video::TEXT AND (rank_for_video <= 25 OR verdict = 'right'))
    ANTI JOIN reviewed_clips USING (video_id, exercise_id)
    UNION ALL SELECT video_id, exercise_id, similarity, 0, segment_index, start_seconds, end_seconds
    FROM reviewed_clips WHERE video_id = video::TEXT"""
_OPINIONS = """SELECT video_id, exercises.exercise_id, verdict, coalesce(reviewer, 'unnamed') AS reviewer
    FROM marks JOIN exercises ON exercises.skill_id = marks.skill_id
        AND coalesce(marks.exercise_id = exercises.exercise_id, true)
    WHERE is_standing QUALIFY 1 = row_number() OVER (
        PARTITION BY video_id, exercises.exercise_id, lower(marks.reviewer) ORDER BY mark_index DESC
    )"""
# An item that came and went in between has not changed, nor has a match that is back where it was.
_NET_CHANGES = """SELECT kind, item_id, max(changed_at) AS changed_at,
        first(change ORDER BY run_id) = 'added' AS is_new, last(change ORDER BY run_id) = 'removed' AS is_gone,
        first(history.before ORDER BY run_id) AS earlier, last(history.after ORDER BY run_id) AS later
    FROM history WHERE epoch(history.changed_at) >= epoch(moment::TIMESTAMPTZ) GROUP BY kind, item_id
    HAVING is_new != is_gone OR (NOT is_new AND (kind IN ('video', 'exercise') OR earlier IS DISTINCT FROM later))"""
_CLIP_COMMENTS = tuple((column.name, column.comment) for column in BEST_CLIPS.columns)
_MOMENT = ("segment_index", "start_seconds", "end_seconds")
_SKILL_PAIR = ("video_id", "video_title", "skill_id", "skill_title", "score", "rank_for_video", "rank_for_skill", "url")
_SKILL_PAIRS = """
    SELECT video_id, video_title, skill_id, skills.title AS skill_title, score, rank_for_video, rank_for_skill, url
    FROM {pairs} JOIN video_urls USING (video_id) JOIN skills USING (skill_id)"""

VIEWS = (
    View(
        "video_urls",
        "Each video's title, and where it opens: YouTube, else its url, else its media file.",
        f"SELECT video_id, title AS video_title, {_ADDRESS} AS url FROM videos",
        ("video_id", "video_title", "url"),
    ),
    View(
        "moments",
        "Every segment, with its video's title and a link that opens there.",
        """SELECT *, text AS said, url_at(address, start_seconds) AS url
        FROM segments JOIN (SELECT * EXCLUDE url, url AS address FROM video_urls) USING (video_id)""",
        ("video_id", "video_title", *_MOMENT, "said", "keyframe_path", "url"),
    ),
    View(
        "matches",
        "The pairs of video_similarity, with their titles and the moment that fits best.",
        f"""SELECT moments.*, pair.* EXCLUDE video_id, skill_id, exercises.title AS exercise_title,
            exercises.text AS question, {_IS_LINKED} AS is_linked, verdict
        FROM video_similarity AS pair JOIN exercises USING (exercise_id)
        LEFT JOIN {_VERDICTS} USING (video_id, exercise_id)
        JOIN moments ON moments.video_id = pair.video_id AND segment_index = best_segment_index""",
        (
            *("video_id", "video_title", "exercise_id", "exercise_title", "skill_id", "question", "score"),
            *("rank_for_video", "rank_for_exercise", "is_linked", *_MOMENT, "said", "url", "verdict"),
        ),
    ),
    View(
        "clips",
        "The best clip of each of a question's 25 best videos. Rank 1 is the one to show a learner. A pair that is "
        "marked right comes first, and one that is marked wrong is left out.",
        _CLIPS,
        (
            *("exercise_id", "rank", "video_id", "start_seconds", "end_seconds", "score", "is_strong"),
            *("has_estimated_times", "text", "url", "is_copy", "verdict"),
        ),
        own_comments=_CLIP_COMMENTS,
    ),
    View(
        "exercises_for",
        "A video's 25 best questions, each with the moment that explains it. Verdicts count as in clips.",
        f"""SELECT pair.*, verdict, skill_id, exercises.title AS exercise_title, exercises.text AS question,
            {_IS_LINKED} AS is_linked, url_at(video_urls.url, pair.start_seconds) AS url,
            (row_number() OVER (ORDER BY verdict IS NULL, rank_for_video, score DESC, exercise_id))::INTEGER AS rank
        FROM ({_QUESTIONS_OF_VIDEO}) AS pair JOIN exercises USING (exercise_id) JOIN video_urls USING (video_id)
        LEFT JOIN {_VERDICTS} USING (video_id, exercise_id) WHERE verdict IS DISTINCT FROM 'wrong'
        QUALIFY rank <= 25 OR verdict = 'right' ORDER BY rank""",
        (
            *("rank", "exercise_id", "exercise_title", "skill_id", "question", "score", "is_linked", *_MOMENT),
            *("url", "verdict"),
        ),
        parameter="video",
    ),
    View(
        "moments_for",
        "A question's clips, best first, with their videos' titles.",
        f"""SELECT pair.*, pair.text AS said, {_IS_LINKED} AS is_linked
        FROM ({_CLIPS}) AS pair JOIN exercises USING (exercise_id)
        WHERE pair.exercise_id = exercise::TEXT ORDER BY rank""",
        (
            *("rank", "video_id", "video_title", *_MOMENT, "score", "is_linked", "said", "url"),
            *("is_strong", "has_estimated_times", "is_copy", "verdict"),
        ),
        parameter="exercise",
        own_comments=(*_CLIP_COMMENTS, ("said", "What is said in the clip.")),
    ),
    View(
        "related_to",
        "The videos to watch after this one.",
        """SELECT rank, related_video_id, video_title AS title, score, url
        FROM related_videos AS pair JOIN video_urls ON video_urls.video_id = related_video_id
        WHERE pair.video_id = video::TEXT ORDER BY rank""",
        ("rank", "related_video_id", "title", "score", "url"),
        parameter="video",
        own_comments=(("score", "From 0 to 1, by the recommender. Co-views count in it."),),
    ),
    View(
        "score_levels",
        "What counts as a strong clip, which is the same in every lake, and as a weak match, which follows the model.",
        f"""SELECT coalesce(median(score), 0) AS typical, {_STRONG} AS strong,
            coalesce(getvariable('weak_score')::DOUBLE, greatest(0.5 * typical, 0.01)) AS weak
        FROM skill_similarity WHERE rank_for_video = 1""",
        ("typical", "strong", "weak"),
    ),
    View(
        "unexplained_skills",
        "Skills that no video explains: none is linked, and none has a strong clip. Shown with the nearest video.",
        f"""SELECT skill_id, title AS skill_title, exercise_count, video_id, video_title, score, url
        FROM skills ANTI JOIN links USING (skill_id)
        LEFT JOIN (FROM skill_similarity WHERE rank_for_skill = 1) USING (skill_id)
        LEFT JOIN video_urls USING (video_id)
        WHERE coalesce(
            coalesce(score, 0) < getvariable('weak_score')::DOUBLE,
            skill_id NOT IN (SELECT skill_id FROM ({_STRONG_SKILL_PAIRS}))
        ) ORDER BY score, skill_id""",
        ("skill_id", "skill_title", "exercise_count", "video_id", "video_title", "score", "url"),
    ),
    View(
        "unpractised_segments",
        "Segments that no exercise practises: no question with a strong clip in their video fits them. Worst first.",
        f"""WITH practised AS (
            SELECT video_id, part.segment_index
            FROM {_STRONG_CLIPS} AS clip JOIN segments AS part USING (video_id)
            WHERE part.segment_index = clip.segment_index
                OR (part.start_seconds < clip.end_seconds AND clip.start_seconds < part.end_seconds)
            UNION SELECT video_id, segment_index
            FROM segment_similarity SEMI JOIN {_STRONG_CLIPS} USING (video_id, exercise_id)
            WHERE score >= (SELECT weak FROM score_levels)
        )
        SELECT * FROM moments LEFT JOIN (SELECT *, true AS is_practised FROM practised) USING (video_id, segment_index)
        LEFT JOIN (
            SELECT video_id, segment_index, max(score) AS score FROM segment_similarity GROUP BY ALL
        ) USING (video_id, segment_index)
        WHERE coalesce(coalesce(score, 0) < getvariable('weak_score')::DOUBLE, is_practised IS NULL)
        ORDER BY score, video_id, segment_index""",
        ("video_id", "video_title", *_MOMENT, "score", "said", "url"),
    ),
    View(
        "unlinked_matches",
        "A video and a skill that no source links, although the video has a strong clip for it. Best first.",
        _SKILL_PAIRS.format(pairs="skill_similarity ANTI JOIN links USING (video_id, skill_id)")
        + f"""
        LEFT JOIN (SELECT DISTINCT *, true AS is_strong FROM ({_STRONG_SKILL_PAIRS})) USING (video_id, skill_id)
        WHERE coalesce(score >= getvariable('strong_score')::DOUBLE, is_strong)
        ORDER BY score DESC, video_id, skill_id""",
        _SKILL_PAIR,
    ),
    View(
        "doubted_links",
        "Links that score weakly and are first for neither side. Worst first: no score means in neither top 25.",
        _SKILL_PAIRS.format(
            pairs="""(SELECT DISTINCT video_id, skill_id FROM links)
            LEFT JOIN skill_similarity USING (video_id, skill_id)"""
        )
        + """
        WHERE score IS NULL OR (score < (SELECT weak FROM score_levels) AND least(rank_for_video, rank_for_skill) > 1)
        ORDER BY score NULLS FIRST, video_id, skill_id""",
        _SKILL_PAIR,
    ),
    View(
        "disagreements",
        "Pairs that one reviewer calls right and another wrong, with the verdict that is in force.",
        f"""SELECT *, exercises.title AS exercise_title FROM (
            SELECT video_id, exercise_id, list(reviewer ORDER BY reviewer) FILTER (verdict = 'right') AS right_by,
                list(reviewer ORDER BY reviewer) FILTER (verdict = 'wrong') AS wrong_by
            FROM ({_OPINIONS}) GROUP BY ALL HAVING count(DISTINCT verdict) > 1
        ) JOIN (SELECT video_id, exercise_id, verdict, reviewer, reviewed_at FROM reviews) USING (video_id, exercise_id)
        JOIN (SELECT video_id, video_title FROM video_urls) USING (video_id) JOIN exercises USING (exercise_id)
        ORDER BY exercise_id, video_id""",
        (
            *("video_id", "video_title", "exercise_id", "exercise_title", "right_by", "wrong_by"),
            *("verdict", "reviewer", "reviewed_at"),
        ),
        own_comments=(
            ("right_by", "The reviewers who call it right."),
            ("wrong_by", "The reviewers who call it wrong."),
            ("reviewer", "Whose verdict is in force: the latest one's."),
            ("reviewed_at", "When it was given, in UTC."),
        ),
    ),
    View(
        "duplicate_videos",
        "Videos that are the same lesson uploaded again, each beside the first upload.",
        """SELECT video_copies.*, again.video_title, again.url, original.video_title AS original_title
        FROM video_copies JOIN video_urls AS again USING (video_id)
        JOIN video_urls AS original ON original.video_id = original_video_id
        ORDER BY original_video_id, video_copies.video_id""",
        ("video_id", "video_title", "original_video_id", "original_title", "overlap", "url"),
        own_comments=(
            *((column.name, column.comment) for column in COPIES.columns),
            ("original_title", "That video's title."),
        ),
    ),
    View(
        "changes_since",
        "What differs now from a date or a time, such as '2026-12-01' or now() - INTERVAL 1 DAY.",
        f"""SELECT *, earlier AS before, later AS after,
            CASE WHEN is_new THEN 'added' WHEN is_gone THEN 'removed' ELSE 'edited' END AS change
        FROM ({_NET_CHANGES}) ORDER BY kind, item_id""",
        ("kind", "item_id", "change", "before", "after", "changed_at"),
        parameter="moment",
        own_comments=(
            *((column.name, column.comment) for column in HISTORY.columns),
            ("before", "Its title, reason or best match at that time."),
            ("after", "The same now."),
            ("changed_at", "When it last changed, in UTC."),
        ),
        example="'2026-12-01'",
    ),
    View(
        "first_clips_since",
        "The exercises whose first clip is another one than at a date or a time.",
        """SELECT exercise_id, exercises.title AS exercise_title, changed_at,
            regexp_extract(before, '^(.*)@', 1) AS earlier_video_id,
            regexp_extract(before, '[^@]*$')::DOUBLE AS earlier_start_seconds,
            regexp_extract(after, '^(.*)@', 1) AS video_id, regexp_extract(after, '[^@]*$')::DOUBLE AS start_seconds
        FROM changes_since(moment) JOIN exercises ON exercise_id = item_id
        WHERE kind = 'first_clip' AND change = 'edited' ORDER BY exercise_id""",
        (
            *("exercise_id", "exercise_title", "earlier_video_id", "earlier_start_seconds"),
            *("video_id", "start_seconds", "changed_at"),
        ),
        parameter="moment",
        own_comments=(
            ("earlier_video_id", "The video of its first clip at that time."),
            ("earlier_start_seconds", "Where that clip started."),
            ("changed_at", "When it last changed, in UTC."),
        ),
        example="'2026-12-01'",
    ),
)
