-- +goose Up
-- What the model was sent at each step. A request mostly repeats the one before it,
-- so it is a list of parts, each of which is stored once for its conversation.
CREATE TABLE model_request (
    conversation_id text NOT NULL,
    run_id          text NOT NULL,
    step            integer NOT NULL,
    owner           text NOT NULL,
    -- The parts' hashes, end to end.
    parts           bytea NOT NULL,
    PRIMARY KEY (conversation_id, run_id, step)
);

CREATE TABLE model_request_part (
    conversation_id text NOT NULL,
    hash            bytea NOT NULL,
    owner           text NOT NULL,
    data            bytea NOT NULL,
    PRIMARY KEY (conversation_id, hash)
);

CREATE INDEX run_erased ON run (conversation_id, erased_at) WHERE erased_at IS NOT NULL;
CREATE INDEX model_usage_by_run ON model_usage (run_id);
