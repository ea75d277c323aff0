-- +goose Up
-- LZ4 is quicker than the default both ways, and every turn reads its transcript.
-- Only new values change, so no table is rewritten.
-- +goose StatementBegin
DO $$
BEGIN
    IF EXISTS (SELECT 1 FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)) THEN
        EXECUTE 'ALTER TABLE step_content ALTER data SET COMPRESSION lz4';
        EXECUTE 'ALTER TABLE run ALTER reply SET COMPRESSION lz4, ALTER partial SET COMPRESSION lz4';
        EXECUTE 'ALTER TABLE approval ALTER question SET COMPRESSION lz4';
        EXECUTE 'ALTER TABLE delivery ALTER text SET COMPRESSION lz4';
        EXECUTE 'ALTER TABLE background_job ALTER output SET COMPRESSION lz4';
        EXECUTE 'ALTER TABLE memory ALTER value SET COMPRESSION lz4';
    END IF;
END $$;
-- +goose StatementEnd
