-- +goose Up
CREATE TABLE fork (
    run_id          text PRIMARY KEY REFERENCES run,
    owner           text NOT NULL,
    original        text NOT NULL REFERENCES run,
    conversation_id text NOT NULL REFERENCES conversation,
    -- The conversations whose earlier turns this one's transcript points at.
    sources         text[] NOT NULL
);
CREATE INDEX fork_original ON fork (original);
CREATE INDEX fork_conversation ON fork (conversation_id);
CREATE INDEX fork_sources ON fork USING gin (sources);

-- For finding work whose workflow has been terminated.
CREATE INDEX delivery_pending ON delivery (id) WHERE state = 'pending';
CREATE INDEX background_job_ended ON background_job (ended_at);
