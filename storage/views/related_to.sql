-- The videos to watch after this one.
CREATE MACRO related_to(video) AS TABLE
SELECT
    rank,
    -- As in related_videos.
    related_video_id,
    -- The recommended video's title.
    video_title AS title,
    -- As in related_videos.
    score,
    url
FROM related_videos AS pair
JOIN video_urls ON video_urls.video_id = related_video_id
WHERE pair.video_id = video::TEXT
ORDER BY rank;
