-- +goose Up
-- Trigrams cannot find text such as "qz", "?!" or a Chinese word, so each character and each pair of them is indexed too.
-- The cost keeps the planner from working this out row by row where an index has it.
-- +goose StatementBegin
CREATE FUNCTION letter_pairs(words text, singles bool DEFAULT true) RETURNS int[] LANGUAGE plpgsql IMMUTABLE STRICT COST 10000 AS $$
DECLARE
    letters text[] := string_to_array(lower(words), NULL);
BEGIN
    RETURN ARRAY(
        WITH pair AS (SELECT DISTINCT letter, next FROM (SELECT unnest(letters) AS letter, unnest(letters[2:]) AS next) every)
        SELECT hashtext(letter) FROM pair WHERE singles
        UNION
        SELECT hashtext(letter || next) FROM pair WHERE next IS NOT NULL);
END $$;
-- +goose StatementEnd

-- The copies are made again in the background, which spares the start their indexing.
TRUNCATE turn_text;
UPDATE run SET indexed_state = '' WHERE indexed_state <> '';

CREATE INDEX turn_text_pairs ON turn_text USING gin (letter_pairs(text)) WITH (gin_pending_list_limit = 256);
CREATE INDEX conversation_name_pairs ON conversation USING gin (letter_pairs(name)) WITH (gin_pending_list_limit = 64);
CREATE INDEX conversation_label_pairs ON conversation_setting
    USING gin (letter_pairs(replace(settings::text, '\u0000', '\u0020')::json ->> 'label')) WITH (fastupdate = off);

-- With no statistics every pair counts as rare, so the index is always chosen, and ANALYZE has nothing to work out.
ALTER INDEX turn_text_pairs ALTER COLUMN 1 SET STATISTICS 0;
ALTER INDEX conversation_name_pairs ALTER COLUMN 1 SET STATISTICS 0;
ALTER INDEX conversation_label_pairs ALTER COLUMN 1 SET STATISTICS 0;
