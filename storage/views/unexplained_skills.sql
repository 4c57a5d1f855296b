-- Skills that no video explains: none has a strong clip for them, even if one is linked. Shown with the nearest video.
CREATE VIEW unexplained_skills AS
WITH
nearest_videos AS (
    SELECT skill_id, video_id, score FROM skill_similarity WHERE rank_for_skill = 1
)

SELECT
    skill_id,
    title AS skill_title,
    -- As in skills.
    exercise_count,
    video_id,
    video_title,
    score,
    url,
    -- True when a source links some video to the skill all the same.
    skill_id IN (SELECT skill_id FROM links) AS has_link
FROM skills
LEFT JOIN nearest_videos USING (skill_id)
LEFT JOIN video_urls USING (video_id)
-- The variable weak_score decides if it is set, and else the clips do.
WHERE coalesce(
    coalesce(score, 0) < getvariable('weak_score')::DOUBLE,
    skill_id NOT IN (SELECT skill_id FROM explained_skills)  -- see steps/pairs.sql
)
ORDER BY score, skill_id;
