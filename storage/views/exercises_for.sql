-- A video's 25 best questions, each with the moment that explains it. Verdicts count as in clips.
CREATE MACRO exercises_for(video) AS TABLE
SELECT
    rank,
    exercise_id,
    exercises.title AS exercise_title,
    skill_id,
    exercises.text AS question,
    score,
    coalesce(linked_pairs.is_linked, false) AS is_linked,
    segment_index,
    start_seconds,
    end_seconds,
    url_at(video_urls.url, start_seconds) AS url,
    verdict
FROM ranked_questions AS pair  -- see steps/marks.sql
JOIN exercises USING (exercise_id)
JOIN video_urls USING (video_id)
LEFT JOIN linked_pairs USING (video_id, exercise_id)  -- see steps/pairs.sql
WHERE pair.video_id = video::TEXT
ORDER BY rank;
