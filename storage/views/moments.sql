-- Every segment, with its video's title and a link that opens there.
CREATE VIEW moments AS
SELECT
    video_id,
    video_title,
    segment_index,
    start_seconds,
    end_seconds,
    text AS said,
    -- As in segments.
    keyframe_path,
    url_at(video_urls.url, start_seconds) AS url
FROM segments
JOIN video_urls USING (video_id);
