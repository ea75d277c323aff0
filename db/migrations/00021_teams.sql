-- +goose Up
-- A delegated run's place in its tree. Its state and result are the run's own.
CREATE TABLE delegation (
    run_id               text PRIMARY KEY REFERENCES run,
    owner                text NOT NULL,
    parent               text NOT NULL REFERENCES run,
    root                 text NOT NULL REFERENCES run,
    root_conversation_id text NOT NULL
);
CREATE INDEX delegation_parent ON delegation (parent);
CREATE INDEX delegation_root ON delegation (root);
CREATE INDEX delegation_conversation ON delegation (root_conversation_id);

-- A question to the user. It is open while it has no answer, has time left and its run is open.
CREATE TABLE inquiry (
    id          text PRIMARY KEY,
    position    bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    run_id      text NOT NULL REFERENCES run,
    root        text NOT NULL,
    owner       text NOT NULL,
    question    text NOT NULL,
    answer      text,
    created_at  timestamptz NOT NULL DEFAULT now(),
    expires_at  timestamptz NOT NULL,
    answered_at timestamptz
);
CREATE INDEX inquiry_run ON inquiry (run_id);
CREATE INDEX inquiry_open ON inquiry (owner, expires_at) WHERE answer IS NULL;

-- A continuation that is owed. Starting or cancelling it deletes the row.
CREATE TABLE sleep (
    id              text PRIMARY KEY,
    position        bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    run_id          text NOT NULL REFERENCES run,
    owner           text NOT NULL,
    conversation_id text NOT NULL,
    conversation    text NOT NULL,
    wake_at         timestamptz NOT NULL
);
CREATE INDEX sleep_conversation ON sleep (conversation_id);
