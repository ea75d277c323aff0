-- +goose Up
-- The run whose budget a call draws on, if the call was made after a sleep or to follow up background tasks.
ALTER TABLE model_usage ADD COLUMN continues text NOT NULL DEFAULT '';
CREATE INDEX model_usage_continuing ON model_usage (continues) WHERE continues <> '';

-- Tells in one row how many messages a conversation has.
CREATE TABLE message_count (
    conversation_id text PRIMARY KEY,
    messages        bigint NOT NULL
);

-- +goose StatementBegin
CREATE FUNCTION count_messages() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO message_count (conversation_id, messages)
    SELECT conversation_id, CASE TG_OP WHEN 'INSERT' THEN count(*) ELSE -count(*) END FROM changed GROUP BY conversation_id ORDER BY conversation_id
    ON CONFLICT (conversation_id) DO UPDATE SET messages = message_count.messages + excluded.messages;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER message_counts_up AFTER INSERT ON message REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION count_messages();
CREATE TRIGGER message_counts_down AFTER DELETE ON message REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION count_messages();
INSERT INTO message_count (conversation_id, messages) SELECT conversation_id, count(*) FROM message GROUP BY conversation_id;
