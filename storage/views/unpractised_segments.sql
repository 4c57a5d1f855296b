-- Segments that no exercise practises: no question with a strong clip in their video fits them. Worst first.
CREATE VIEW unpractised_segments AS
WITH
practised_segments AS (
    -- A strong clip (see steps/pairs.sql) lies in the segment, or the clip's question fits the segment too.
    SELECT video_id, part.segment_index, true AS is_practised
    FROM strong_clips AS clip
    JOIN segments AS part USING (video_id)
    WHERE part.segment_index = clip.segment_index
        OR (part.start_seconds < clip.end_seconds AND clip.start_seconds < part.end_seconds)
    UNION
    SELECT video_id, segment_index, true AS is_practised
    FROM segment_similarity
    SEMI JOIN strong_clips USING (video_id, exercise_id)
    WHERE score >= (SELECT weak FROM score_levels)
),

best_scores AS (
    SELECT video_id, segment_index, max(score) AS score
    FROM segment_similarity
    GROUP BY video_id, segment_index
)

SELECT
    video_id,
    video_title,
    segment_index,
    start_seconds,
    end_seconds,
    score,
    said,
    url
FROM moments
LEFT JOIN practised_segments USING (video_id, segment_index)
LEFT JOIN best_scores USING (video_id, segment_index)
-- The variable weak_score decides if it is set, and else the clips do.
WHERE coalesce(coalesce(score, 0) < getvariable('weak_score')::DOUBLE, is_practised IS NULL)
ORDER BY score, video_id, segment_index;
