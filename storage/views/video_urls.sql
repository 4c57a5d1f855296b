-- Each video's title, and where it opens: YouTube, else its url, else its media file.
CREATE VIEW video_urls AS
WITH
with_files AS (
    -- A local file's path is whole, or starts at its source. The source may also be that very file.
    SELECT
        *,
        CASE
            WHEN starts_with(media_path, '/') THEN media_path
            WHEN ends_with(source, '/' || media_path) THEN source
            ELSE source || '/' || media_path
        END AS file
    FROM videos
),

with_addresses AS (
    SELECT
        video_id,
        title,
        CASE
            WHEN youtube_id IS NOT NULL THEN 'https://www.youtube.com/watch?v=' || youtube_id
            WHEN url IS NOT NULL THEN url
            WHEN regexp_matches(media_path, '^https?://') THEN media_path
            WHEN starts_with(source, '/') THEN
                'file://' || replace(replace(replace(replace(file, '%', '%25'), ' ', '%20'), '#', '%23'), '?', '%3F')
        END AS address
    FROM with_files
)

SELECT
    video_id,
    title AS video_title,
    address AS url
FROM with_addresses;
