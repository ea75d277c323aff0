-- PostgreSQL refuses to look inside JSON that holds a NUL, so these queries make it a space.

-- name: TurnTextIndex :execrows
-- The row's lock keeps an erasure from passing between the read and the copy.
WITH due AS (
    SELECT r.id FROM run r WHERE r.kind = 'turn' AND r.erased_at IS NULL AND r.indexed_state <> r.state
    ORDER BY r.position LIMIT @max::int FOR NO KEY UPDATE SKIP LOCKED
), marked AS (
    UPDATE run SET indexed_state = state WHERE run.id = ANY(ARRAY(SELECT due.id FROM due)) RETURNING run.id, run.owner, run.conversation_id, run.reply
)
INSERT INTO turn_text (run_id, owner, conversation_id, text)
SELECT marked.id, marked.owner, marked.conversation_id, concat_ws(E'\n', (
    SELECT replace(c.data::text, '\u0000', '\u0020')::json #>> '{message,parts,0,text}' FROM step s JOIN step_content c USING (run_id, seq)
    WHERE s.run_id = marked.id AND s.type = 'run.received' LIMIT 1), marked.reply)
FROM marked ON CONFLICT (run_id) DO UPDATE SET text = excluded.text;

-- name: TurnTextErase :exec
DELETE FROM turn_text WHERE run_id = @run_id;

-- name: ConversationListMentioning :many
-- A conversation comes once for each of its turns that matches.
SELECT x.conversation_id FROM turn_text x WHERE x.owner = @owner AND x.text ILIKE @pattern::text
  AND (@by_pairs::text = '' OR letter_pairs(x.text) @> letter_pairs(@by_pairs::text, length(@by_pairs::text) = 1))
UNION ALL
SELECT r.conversation_id FROM run r
WHERE r.kind = 'turn' AND r.erased_at IS NULL AND r.indexed_state <> r.state AND r.owner = @owner AND (r.reply ILIKE @pattern::text OR (
    SELECT replace(c.data::text, '\u0000', '\u0020')::json #>> '{message,parts,0,text}' FROM step s JOIN step_content c USING (run_id, seq)
    WHERE s.run_id = r.id AND s.type = 'run.received' LIMIT 1) ILIKE @pattern::text)
LIMIT @max::int;

-- name: ConversationListTitled :many
SELECT v.id FROM conversation v WHERE v.owner = @owner AND v.retired_at IS NULL AND v.name ILIKE @pattern::text
  AND (@by_pairs::text = '' OR letter_pairs(v.name) @> letter_pairs(@by_pairs::text, length(@by_pairs::text) = 1))
UNION ALL
SELECT v.id FROM conversation_setting t JOIN conversation v ON v.owner = t.owner AND v.name = t.name AND v.retired_at IS NULL
WHERE t.owner = @owner AND replace(t.settings::text, '\u0000', '\u0020')::json ->> 'label' ILIKE @pattern::text
  AND (@by_pairs::text = '' OR letter_pairs(replace(t.settings::text, '\u0000', '\u0020')::json ->> 'label') @> letter_pairs(@by_pairs::text, length(@by_pairs::text) = 1))
LIMIT @max::int;

-- name: ConversationSearch :many
-- The subqueries have limits so that each is asked of one conversation, and never worked out for all.
SELECT v.* FROM conversation v
WHERE v.owner = @owner AND v.retired_at IS NULL AND v.updated_at >= @since
  AND v.updated_at <= @before_at AND (v.updated_at < @before_at OR v.id > @after_id::text)
  AND (NOT @narrowed::bool OR v.id = ANY(@among::text[]))
  AND (NOT @hide_delegated::bool OR (
    SELECT true FROM run r JOIN delegation d ON d.run_id = r.id WHERE r.conversation_id = v.id AND r.number = 1 LIMIT 1) IS NOT TRUE)
  AND (@narrowed::bool OR v.name ILIKE @pattern::text OR (
    SELECT replace(t.settings::text, '\u0000', '\u0020')::json ->> 'label' FROM conversation_setting t WHERE t.owner = v.owner AND t.name = v.name
  ) ILIKE @pattern::text OR NOT @titles_only::bool AND (
    SELECT true FROM run r WHERE r.conversation_id = v.id AND r.kind = 'turn' AND (r.reply ILIKE @pattern::text OR (
        SELECT replace(c.data::text, '\u0000', '\u0020')::json #>> '{message,parts,0,text}' FROM step s JOIN step_content c USING (run_id, seq)
        WHERE s.run_id = r.id AND s.type = 'run.received' LIMIT 1) ILIKE @pattern::text)
    ORDER BY r.number DESC LIMIT 1))
ORDER BY v.updated_at DESC, v.id LIMIT @max::int;
