-- +goose Up
-- The call that began a sleep, so that a lost alarm can be started again from the row.
ALTER TABLE sleep ADD COLUMN step integer NOT NULL DEFAULT 0, ADD COLUMN call integer NOT NULL DEFAULT 0;
