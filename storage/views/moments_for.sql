-- A question's clips, best first, with their videos' titles.
CREATE MACRO moments_for(exercise) AS TABLE
SELECT
    -- As in best_clips.
    rank,
    video_id,
    video_title,
    -- As in best_clips.
    segment_index,
    start_seconds,
    end_seconds,
    -- As in best_clips.
    score,
    coalesce(linked_pairs.is_linked, false) AS is_linked,
    -- What is said in the clip.
    text AS said,
    url,
    is_strong,
    has_estimated_times,
    is_copy,
    verdict
FROM playable_clips AS clip  -- see steps/pairs.sql, and steps/marks.sql for the order
LEFT JOIN linked_pairs USING (video_id, exercise_id)
WHERE clip.exercise_id = exercise::TEXT
ORDER BY rank;
