-- +goose Up
-- One call of one run carries out the plan. A task's state is that of the run delegated for it.
CREATE TABLE space (
    id         text PRIMARY KEY,
    position   bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    run_id     text NOT NULL REFERENCES run,
    owner      text NOT NULL,
    plan       json NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX space_run ON space (run_id);
CREATE INDEX space_recent ON space (owner, position);

-- The id is that of the effect that wrote the entry, so a retry adds nothing.
CREATE TABLE space_entry (
    id         text PRIMARY KEY,
    position   bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    space_id   text NOT NULL REFERENCES space ON DELETE CASCADE,
    run_id     text NOT NULL,
    owner      text NOT NULL,
    kind       text NOT NULL,
    name       text NOT NULL,
    author     text NOT NULL,
    content    text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX space_entry_space ON space_entry (space_id, position);
CREATE INDEX space_entry_run ON space_entry (run_id);
