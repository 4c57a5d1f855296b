-- Videos that are the same lesson uploaded again, each beside the first upload.
CREATE VIEW duplicate_videos AS
SELECT
    video_copies.video_id,
    again.video_title,
    -- As in video_copies.
    original_video_id,
    -- That video's title.
    original.video_title AS original_title,
    -- As in video_copies.
    overlap,
    again.url
FROM video_copies
JOIN video_urls AS again USING (video_id)
JOIN video_urls AS original ON original.video_id = original_video_id
ORDER BY original_video_id, video_copies.video_id;
