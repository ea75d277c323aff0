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

-- An owner's rows add up to the number of their conversations. Each change is a new row, so that no conversation waits for another.
CREATE TABLE conversation_count (
    owner  text NOT NULL,
    change bigint NOT NULL
);
CREATE INDEX conversation_count_by_owner ON conversation_count (owner);

-- +goose StatementBegin
CREATE FUNCTION count_conversation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO conversation_count (owner, change) VALUES (coalesce(NEW.owner, OLD.owner),
        (TG_OP <> 'DELETE' AND NEW.retired_at IS NULL)::int - (TG_OP <> 'INSERT' AND OLD.retired_at IS NULL)::int);
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER conversation_counts AFTER INSERT OR UPDATE OF retired_at OR DELETE ON conversation FOR EACH ROW EXECUTE FUNCTION count_conversation();
INSERT INTO conversation_count (owner, change) SELECT owner, count(*) FROM conversation WHERE retired_at IS NULL GROUP BY owner;
