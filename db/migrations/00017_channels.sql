-- +goose Up
-- Cursors, sessions and health. They belong to the install, as the channel's credentials do.
CREATE TABLE channel_state (
    channel text NOT NULL,
    key     text NOT NULL,
    value   bytea NOT NULL,
    PRIMARY KEY (channel, key)
);

-- Only a message from a chat binds a conversation to it, so naming a conversation reaches nobody.
CREATE TABLE channel_chat (
    owner        text NOT NULL REFERENCES principal,
    conversation text NOT NULL,
    channel      text NOT NULL,
    room         text NOT NULL,
    target       json NOT NULL,
    -- The last remark that this conversation was shown.
    heard        bigint NOT NULL,
    PRIMARY KEY (owner, conversation)
);
CREATE INDEX channel_chat_room ON channel_chat (channel, room);

-- What has been sent, so that a retry skips it and a decision can edit it. It holds no content.
CREATE TABLE channel_message (
    key         text NOT NULL,
    part        integer NOT NULL,
    owner       text NOT NULL,
    channel     text NOT NULL,
    target      json NOT NULL,
    message_id  text NOT NULL,
    approval_id text NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (key, part)
);
CREATE INDEX channel_message_approval ON channel_message (approval_id) WHERE approval_id <> '';
CREATE INDEX channel_message_prompt ON channel_message (channel, message_id) WHERE approval_id <> '';

-- What was said in a group during the last day. owner is empty for someone who is no user.
CREATE TABLE channel_remark (
    position   bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    place      text NOT NULL,
    key        text NOT NULL,
    owner      text NOT NULL,
    run_id     text NOT NULL,
    speaker    text NOT NULL,
    text       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (place, key)
);
CREATE INDEX channel_remark_run ON channel_remark (run_id);

-- A file as it was approved, until it has been sent.
CREATE TABLE channel_file (
    delivery_id text PRIMARY KEY REFERENCES delivery ON DELETE CASCADE,
    owner       text NOT NULL,
    run_id      text NOT NULL,
    name        text NOT NULL,
    data        bytea NOT NULL
);

CREATE TABLE channel_pairing (
    code       text PRIMARY KEY,
    channel    text NOT NULL,
    sender     text NOT NULL,
    name       text NOT NULL,
    target     json NOT NULL,
    -- A rejected request stays until it expires, so that its sender gets no new code at once.
    rejected   boolean NOT NULL DEFAULT false,
    expires_at timestamptz NOT NULL,
    UNIQUE (channel, sender)
);
