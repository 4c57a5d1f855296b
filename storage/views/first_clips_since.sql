-- The exercises whose first clip is another one than at a date or a time.
CREATE MACRO first_clips_since(moment) AS TABLE
SELECT
    exercise_id,
    exercises.title AS exercise_title,
    -- The video of its first clip at that time.
    regexp_extract(before, '^(.*)@', 1) AS earlier_video_id,
    -- Where that clip started.
    regexp_extract(before, '[^@]*$')::DOUBLE AS earlier_start_seconds,
    regexp_extract(after, '^(.*)@', 1) AS video_id,
    regexp_extract(after, '[^@]*$')::DOUBLE AS start_seconds,
    changed_at
FROM changes_since(moment)
JOIN exercises ON exercise_id = item_id
WHERE kind = 'first_clip' AND change = 'edited'
ORDER BY exercise_id;
