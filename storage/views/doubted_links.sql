-- Links that score weakly and are first for neither side. Worst first: no score means in neither top 25.
CREATE VIEW doubted_links AS
WITH
linked_skills AS (
    SELECT DISTINCT video_id, skill_id FROM links
)

SELECT
    video_id,
    video_title,
    skill_id,
    skills.title AS skill_title,
    score,
    rank_for_video,
    rank_for_skill,
    url
FROM linked_skills
LEFT JOIN skill_similarity USING (video_id, skill_id)
JOIN video_urls USING (video_id)
JOIN skills USING (skill_id)
WHERE score IS NULL OR (score < (SELECT weak FROM score_levels) AND least(rank_for_video, rank_for_skill) > 1)
ORDER BY score NULLS FIRST, video_id, skill_id;
