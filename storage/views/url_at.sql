CREATE OR REPLACE MACRO url_at(address, seconds) AS CASE
    WHEN seconds IS NULL THEN address
    WHEN regexp_matches(address, '^https?://([\w-]+\.)*(youtube(-nocookie)?\.com|youtu\.be)/', 'i') THEN
        -- YouTube takes the time as an option. An earlier time is dropped, and only the first option follows a "?".
        regexp_replace(
            regexp_replace(
                regexp_replace(split_part(address, '#', 1), '[?&](t|start)=[^&]*', '', 'g')
                    || CASE WHEN contains(address, '/embed/') THEN '&start=' ELSE '&t=' END
                    || floor(seconds)::BIGINT,
                '[?]', '&'
            ),
            '&', '?'
        )
    -- Other players take a media fragment.
    ELSE split_part(address, '#', 1) || '#t=' || floor(seconds)::BIGINT
END;
COMMENT ON MACRO url_at IS 'An address that opens the video at this second.';
