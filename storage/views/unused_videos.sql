-- Videos that answer nothing: no question has a strong clip in them. Those with the lowest best score come first.
CREATE VIEW unused_videos AS
WITH
best_scores AS (
    SELECT video_id, max(score) AS best_clip_score FROM best_clips GROUP BY video_id
)

SELECT
    video_id,
    video_title,
    -- The highest score of any clip in the video. Null when it is among no question's best videos.
    best_clip_score,
    -- True when a source links the video to some skill all the same.
    video_id IN (SELECT video_id FROM links) AS has_link,
    url
FROM video_urls
ANTI JOIN strong_clips USING (video_id) /* see steps/pairs.sql */
LEFT JOIN best_scores USING (video_id)
ORDER BY best_clip_score NULLS FIRST, video_id;
