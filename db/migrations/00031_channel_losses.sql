-- +goose Up
-- A service's word that a message it had taken did not arrive. It may come before the message is recorded as sent.
CREATE TABLE channel_loss (
    channel    text NOT NULL,
    message_id text NOT NULL,
    reason     text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (channel, message_id)
);

-- A lost part is the one that a resend sends again.
ALTER TABLE channel_message ADD COLUMN lost boolean NOT NULL DEFAULT false;
DROP INDEX channel_message_prompt;
CREATE INDEX channel_message_id ON channel_message (channel, message_id);
