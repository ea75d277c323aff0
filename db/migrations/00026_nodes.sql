-- +goose Up
-- Another machine that offers commands and files. A revoked one keeps its row, and gives up its name.
CREATE TABLE node (
    id         text PRIMARY KEY,
    position   bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    owner      text NOT NULL,
    name       text NOT NULL,
    code_hash  text NOT NULL UNIQUE,
    code_until timestamptz NOT NULL,
    -- Hashes of public keys: the one in use, and the one that retires it when it first connects.
    key        text NOT NULL DEFAULT '',
    next_key   text NOT NULL DEFAULT '',
    -- The end of the code, and after pairing that of the certificate.
    expires_at timestamptz NOT NULL,
    offer      json NOT NULL DEFAULT '{}',
    -- The one connection that speaks for the node, whichever process holds it.
    session    text NOT NULL DEFAULT '',
    address    text NOT NULL DEFAULT '',
    seen_at    timestamptz,
    revoked_at timestamptz
);
CREATE UNIQUE INDEX node_name ON node (name) WHERE revoked_at IS NULL;

-- The queue between a worker and the process that holds the node's connection. The id is the effect's.
CREATE TABLE node_call (
    id         text PRIMARY KEY,
    position   bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    node_id    text NOT NULL REFERENCES node,
    run_id     text NOT NULL REFERENCES run,
    owner      text NOT NULL,
    request    json NOT NULL,
    state      text NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'sent', 'stopping', 'ended')),
    -- Names the records of the node that it was sent to. Other records cannot say whether it ran.
    ledger     text NOT NULL DEFAULT '',
    result     json NOT NULL DEFAULT '{}',
    wait_until timestamptz NOT NULL
);
CREATE INDEX node_call_open ON node_call (node_id, position) WHERE state <> 'ended';
CREATE INDEX node_call_run ON node_call (run_id);
