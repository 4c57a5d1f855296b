-- What differs now from a date or a time, such as '2026-12-01' or now() - INTERVAL 1 DAY.
CREATE MACRO changes_since(moment) AS TABLE
WITH
first_and_last AS (
    SELECT
        kind,
        item_id,
        first(change ORDER BY run_id) = 'added' AS is_new,
        last(change ORDER BY run_id) = 'removed' AS is_gone,
        first(history.before ORDER BY run_id) AS earlier,
        last(history.after ORDER BY run_id) AS later,
        max(changed_at) AS changed_at
    FROM history
    WHERE epoch(history.changed_at) >= epoch(moment::TIMESTAMPTZ)
    GROUP BY kind, item_id
)

SELECT
    -- As in history.
    kind,
    -- As in history.
    item_id,
    -- As in history.
    CASE WHEN is_new THEN 'added' WHEN is_gone THEN 'removed' ELSE 'edited' END AS change,
    -- Its title, reason or best match at that time.
    earlier AS before,
    -- The same now.
    later AS after,
    changed_at
FROM first_and_last
-- An item that came and went in between has not changed, nor has a match that is back where it was.
WHERE is_new != is_gone OR (NOT is_new AND (kind IN ('video', 'exercise') OR earlier IS DISTINCT FROM later))
ORDER BY kind, item_id;
