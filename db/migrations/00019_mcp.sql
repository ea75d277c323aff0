-- +goose Up
-- A row outlives its tool, so a server cannot pass a change off as a new tool by withdrawing it for a while.
CREATE TABLE mcp_tool (
    owner      text NOT NULL,
    name       text NOT NULL,
    server     text NOT NULL,
    definition text NOT NULL,
    accepted   text NOT NULL,
    listed     boolean NOT NULL DEFAULT true,
    PRIMARY KEY (owner, name)
);
