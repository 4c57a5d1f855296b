-- Pairs that one reviewer calls right and another wrong, with the verdict that is in force.
CREATE VIEW disagreements AS
SELECT
    video_id,
    video_title,
    exercise_id,
    exercises.title AS exercise_title,
    -- The reviewers who call it right.
    right_by,
    -- The reviewers who call it wrong.
    wrong_by,
    verdict,
    -- Whose verdict is in force: the latest one's.
    reviewer,
    -- When it was given, in UTC.
    reviewed_at
FROM disputed_pairs  -- see steps/marks.sql
JOIN reviews USING (video_id, exercise_id)
JOIN video_urls USING (video_id)
JOIN exercises USING (exercise_id)
ORDER BY exercise_id, video_id;
