-- +goose Up
-- The processes of a cluster. Each renews its row every few seconds.
CREATE TABLE member (
    role         text NOT NULL,
    host         text NOT NULL,
    version      text NOT NULL,
    started_at   timestamptz NOT NULL,
    seen_at      timestamptz NOT NULL DEFAULT now(),
    -- It has reported without a gap since then, so the database was up.
    steady_since timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (role, host)
);

-- The worker that holds a stateful thing: a conversation's sandboxes and browser, or an MCP server.
CREATE TABLE placement (
    thing text PRIMARY KEY,
    host  text NOT NULL
);
CREATE INDEX placement_host ON placement (host);
