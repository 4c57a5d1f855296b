-- What counts as a strong clip, which is the same in every lake, and as a weak match, which follows the model.
CREATE VIEW score_levels AS
SELECT
    -- The median of each video's best score for a skill.
    coalesce(median(score), 0) AS typical,
    -- A clip with this score answers its question: {strong_score}, unless you SET VARIABLE strong_score.
    coalesce(getvariable('strong_score')::DOUBLE, {strong_score}) AS strong,
    -- A match under this score is weak: half of typical, unless you SET VARIABLE weak_score.
    coalesce(getvariable('weak_score')::DOUBLE, greatest(typical / 2, 0.01)) AS weak
FROM skill_similarity
WHERE rank_for_video = 1;
