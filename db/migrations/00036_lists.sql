-- +goose Up
-- Every list and each of its filters reads a page's worth of an index, however long the history.
CREATE INDEX run_by_conversation ON run (owner, conversation, kind, position);
CREATE INDEX run_by_origin ON run (owner, origin, kind, position);
CREATE INDEX run_by_source ON run (owner, source, position) WHERE source <> '';
CREATE INDEX run_by_ending ON run (owner, state, position) WHERE state IN ('failed', 'cancelled');
CREATE INDEX run_unfinished ON run (owner, state, position) WHERE state IN ('pending', 'running', 'awaiting_approval');
CREATE INDEX run_created ON run (created_at);
CREATE INDEX run_erased_lately ON run (erased_at) WHERE erased_at IS NOT NULL;
CREATE INDEX message_by_run ON message (conversation_id, run_number);
CREATE INDEX step_surface ON step (run_id) WHERE type = 'surface.patched';
CREATE INDEX approval_for_admin_by_state ON approval (state, position) WHERE for_admin;
CREATE INDEX model_usage_by_conversation ON model_usage (conversation_id);
CREATE INDEX guard_grant_recent ON guard_grant (owner, position) WHERE revoked_at IS NULL;
DROP INDEX guard_grant_live;
CREATE INDEX guard_grant_live ON guard_grant (owner, scope, tool, conversation_id) WHERE revoked_at IS NULL;
CREATE INDEX host_grant_recent ON host_grant (owner, position);
CREATE INDEX sleep_recent ON sleep (owner, position);
CREATE INDEX inquiry_recent ON inquiry (owner, position) WHERE answer IS NULL;
CREATE INDEX inquiry_root ON inquiry (root) WHERE answer IS NULL;
CREATE INDEX webhook_delivery_by_outcome ON webhook_delivery (owner, outcome, position);
CREATE INDEX job_live ON job (position) WHERE NOT removed AND (configured OR next_at IS NOT NULL);

-- Tells in one row whether a user's memories have changed.
CREATE TABLE memory_revision (
    owner    text PRIMARY KEY,
    revision bigint NOT NULL
);

-- +goose StatementBegin
CREATE FUNCTION note_memory_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memory_revision (owner, revision) VALUES (coalesce(NEW.owner, OLD.owner), 1)
    ON CONFLICT (owner) DO UPDATE SET revision = memory_revision.revision + 1;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER memory_notes_change AFTER INSERT OR UPDATE OR DELETE ON memory FOR EACH ROW EXECUTE FUNCTION note_memory_change();

-- A copy of each turn's message and reply, for search. It is made in the background, so that no turn waits for its index.
CREATE TABLE turn_text (
    run_id          text PRIMARY KEY,
    owner           text NOT NULL,
    conversation_id text NOT NULL,
    text            text NOT NULL
);
-- The state in which the run was last copied.
ALTER TABLE run ADD COLUMN indexed_state text NOT NULL DEFAULT '';
CREATE INDEX run_unindexed ON run (position) WHERE kind = 'turn' AND erased_at IS NULL AND indexed_state <> state;

-- Without the extension, or the right to add it, a search finds the same by reading every row.
-- +goose StatementBegin
DO $$
BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    CREATE INDEX turn_text_trigrams ON turn_text USING gin (text gin_trgm_ops) WITH (gin_pending_list_limit = 256);
    CREATE INDEX conversation_name_trigrams ON conversation USING gin (name gin_trgm_ops) WITH (gin_pending_list_limit = 64);
    CREATE INDEX conversation_label_trigrams ON conversation_setting
        USING gin ((replace(settings::text, '\u0000', '\u0020')::json ->> 'label') gin_trgm_ops) WITH (fastupdate = off);
EXCEPTION WHEN insufficient_privilege OR undefined_file OR undefined_object OR feature_not_supported THEN
    RAISE WARNING 'conversations are searched without an index: %', SQLERRM;
END $$;
-- +goose StatementEnd
