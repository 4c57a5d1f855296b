-- A video and a skill that no source links, although the video has a strong clip for it. Best first.
CREATE VIEW unlinked_matches AS
SELECT
    video_id,
    video_title,
    skill_id,
    skills.title AS skill_title,
    score,
    rank_for_video,
    rank_for_skill,
    url
FROM skill_similarity
ANTI JOIN links USING (video_id, skill_id)
JOIN video_urls USING (video_id)
JOIN skills USING (skill_id)
LEFT JOIN explained_skills USING (video_id, skill_id)  -- see steps/pairs.sql
-- The variable strong_score decides if it is set, and else the clips do.
WHERE coalesce(score >= getvariable('strong_score')::DOUBLE, is_explained)
ORDER BY score DESC, video_id, skill_id;
