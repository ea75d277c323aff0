-- name: ChannelStateGet :one
SELECT value FROM channel_state WHERE channel = @channel AND key = @key;

-- name: ChannelStateSet :exec
INSERT INTO channel_state (channel, key, value) VALUES (@channel, @key, @value)
ON CONFLICT (channel, key) DO UPDATE SET value = excluded.value;

-- name: ChannelStateDelete :exec
DELETE FROM channel_state WHERE channel = @channel AND key = @key;

-- name: ChannelEverHadUsers :one
SELECT count(*) > 1 FROM principal;

-- name: ChannelChatBind :exec
INSERT INTO channel_chat (owner, conversation, channel, room, target, heard) VALUES (@owner, @conversation, @channel, @room, @target, @heard)
ON CONFLICT (owner, conversation) DO UPDATE SET target = excluded.target, heard = greatest(channel_chat.heard, excluded.heard);

-- name: ChannelChatGet :one
SELECT target FROM channel_chat WHERE owner = @owner AND conversation = @conversation;

-- name: ChannelRoomKnown :one
SELECT EXISTS (SELECT 1 FROM channel_chat WHERE channel = @channel AND room = @room);

-- name: ChannelMessageInsert :exec
INSERT INTO channel_message (key, part, owner, channel, target, message_id, approval_id)
VALUES (@key, @part, @owner, @channel, @target, @message_id, @approval_id)
ON CONFLICT (key, part) DO UPDATE SET message_id = excluded.message_id, target = excluded.target, channel = excluded.channel, lost = false, created_at = now()
WHERE channel_message.lost;

-- name: ChannelMessageList :many
SELECT * FROM channel_message WHERE key = @key ORDER BY part;

-- name: ChannelMessageDelete :exec
DELETE FROM channel_message WHERE key = @key;

-- name: ChannelLossInsert :one
WITH added AS (INSERT INTO channel_loss (channel, message_id, reason) VALUES (@channel, @message_id, @reason) ON CONFLICT DO NOTHING RETURNING 1)
SELECT (NOT EXISTS (SELECT 1 FROM added) OR EXISTS (SELECT 1 FROM channel_message m WHERE m.channel = @channel AND m.message_id = @message_id))::boolean;

-- name: ChannelLossSettle :many
-- A pending delivery is left until it has ended, or the attempt under way would record it as delivered.
WITH ended AS (
    SELECT m.key, m.part, l.reason FROM channel_loss l
    JOIN channel_message m ON m.channel = l.channel AND m.message_id = l.message_id AND NOT m.lost
    JOIN delivery d ON d.id = m.key AND d.state IN ('delivered', 'dead')
    ORDER BY m.key, m.part FOR NO KEY UPDATE OF d, m
), parts AS (
    UPDATE channel_message SET lost = true FROM ended WHERE channel_message.key = ended.key AND channel_message.part = ended.part
)
UPDATE delivery SET state = 'dead', last_error = ended.reason, updated_at = now()
FROM ended WHERE delivery.id = ended.key AND delivery.state = 'delivered' RETURNING delivery.*;

-- name: ChannelPromptList :many
SELECT * FROM channel_message WHERE approval_id = @approval_id AND approval_id <> '' ORDER BY created_at;

-- name: ChannelPromptFind :one
SELECT approval_id FROM channel_message WHERE channel = @channel AND message_id = @message_id AND approval_id <> '' LIMIT 1;

-- name: ChannelRemarkInsert :exec
WITH older AS (
    DELETE FROM channel_remark WHERE channel_remark.position IN (
        SELECT kept.position FROM channel_remark kept WHERE kept.place = @place ORDER BY kept.position DESC OFFSET sqlc.arg(keep)::int))
INSERT INTO channel_remark (place, key, owner, run_id, speaker, text) VALUES (@place, @key, @owner, @run_id, @speaker, @text) ON CONFLICT DO NOTHING;

-- name: ChannelRemarkListUnheard :many
SELECT r.position, r.speaker, r.text FROM channel_remark r
WHERE r.place = @place AND (r.owner <> @owner OR r.run_id = '')
  AND r.position > coalesce((SELECT c.heard FROM channel_chat c WHERE c.owner = @owner AND c.conversation = @place), 0)
ORDER BY r.position;

-- name: ChannelFileInsert :exec
INSERT INTO channel_file (delivery_id, owner, run_id, name, data) VALUES (@delivery_id, @owner, @run_id, @name, @data) ON CONFLICT DO NOTHING;

-- name: ChannelFileGet :one
SELECT name, data FROM channel_file WHERE delivery_id = @delivery_id;

-- name: ChannelPairingInsert :execrows
INSERT INTO channel_pairing (code, channel, sender, name, target, expires_at)
SELECT @code, @channel, @sender, @name, @target, @expires_at
WHERE (SELECT count(*) FROM channel_pairing p WHERE p.channel = @channel AND p.expires_at > now()) < sqlc.arg(max)::int
ON CONFLICT (channel, sender) DO UPDATE SET code = excluded.code, name = excluded.name, target = excluded.target, rejected = false, expires_at = excluded.expires_at
WHERE channel_pairing.expires_at <= now();

-- name: ChannelPairingList :many
SELECT * FROM channel_pairing WHERE NOT rejected AND expires_at > now() ORDER BY expires_at DESC;

-- name: ChannelPairingClose :one
UPDATE channel_pairing SET rejected = true, expires_at = CASE WHEN sqlc.arg(approved)::boolean THEN now() ELSE expires_at END
WHERE code = @code AND NOT rejected AND expires_at > now() RETURNING *;

-- name: ChannelPrune :exec
WITH remarks AS (DELETE FROM channel_remark WHERE channel_remark.created_at < now() - interval '1 day'),
pairings AS (DELETE FROM channel_pairing WHERE channel_pairing.expires_at < now()),
files AS (
    DELETE FROM channel_file f USING delivery d
    WHERE d.id = f.delivery_id AND d.state = 'delivered' AND d.updated_at < now() - interval '1 hour'),
losses AS (DELETE FROM channel_loss WHERE channel_loss.created_at < now() - interval '30 days')
DELETE FROM channel_message m WHERE m.created_at < now() - interval '30 days'
  AND NOT EXISTS (SELECT 1 FROM approval a WHERE a.id = m.approval_id AND a.state = 'pending');
