-- The pairs of video_similarity, with their titles and the moment that fits best.
CREATE VIEW matches AS
SELECT
    pair.video_id,
    video_title,
    exercise_id,
    exercises.title AS exercise_title,
    skill_id,
    exercises.text AS question,
    score,
    rank_for_video,
    -- As in video_similarity.
    rank_for_exercise,
    coalesce(linked_pairs.is_linked, false) AS is_linked,
    segment_index,
    moments.start_seconds,
    moments.end_seconds,
    said,
    moments.url,
    verdict
FROM video_similarity AS pair
JOIN exercises USING (exercise_id)
LEFT JOIN reviews USING (video_id, exercise_id)
LEFT JOIN linked_pairs USING (video_id, exercise_id)  -- see steps/pairs.sql
JOIN moments ON moments.video_id = pair.video_id AND segment_index = best_segment_index;
