-- A turn every five minutes, up to now. A fifth are in "main" and the rest in conversations of eight.
-- The oldest twenty are unlike all others in every way that a list can filter by, which is the worst case for a scan.
-- Every message has the word "garden", one in a hundred "harbour", and those twenty "zeppelin".
SET session_replication_role = replica;

CREATE TEMP TABLE turn AS
SELECT i, 'run-' || i AS id, at, rare, open, name, 'id-' || name AS conversation_id, row_number() OVER (PARTITION BY name ORDER BY i) AS number,
    'Please water the garden' || CASE WHEN rare THEN ' zeppelin ' WHEN i % 100 = 42 THEN ' harbour ' ELSE ' ' END || left(md5(i::text), 8) AS message,
    'Done, and the receipt is ' || right(md5(i::text), 8) AS reply
FROM wanted, generate_series(1, turns) i,
    LATERAL (SELECT now() - (turns - i) * interval '5 minutes' AS at, i <= 20 AS rare, i > 20 AND i % 10 = 9 AS open) facts,
    LATERAL (SELECT CASE WHEN rare THEN 'rare' WHEN i % 5 = 0 THEN 'main' ELSE 'chat-' || i / 10 END AS name) named
ORDER BY i;
CREATE TEMP VIEW tenth AS SELECT * FROM turn WHERE i % 10 = 0;
CREATE TEMP VIEW household AS SELECT i FROM wanted, generate_series(1, greatest(10, turns / 1000)) i;

INSERT INTO conversation (id, owner, name, last_number, created_at, updated_at)
SELECT conversation_id, 'owner', name, count(*), min(at), max(at) FROM turn GROUP BY conversation_id, name ORDER BY max(at);
INSERT INTO conversation_count (owner, change) SELECT owner, count(*) FROM conversation GROUP BY owner;
INSERT INTO conversation_setting (owner, name, settings)
SELECT 'owner', name, json_build_object('label', CASE WHEN rare THEN 'Airships' ELSE 'Plans ' || i END) FROM turn WHERE i = 1 OR i % 100 = 51;
INSERT INTO conversation_label (conversation_id, kind, source) SELECT conversation_id, 'untrusted', 'web_fetch' FROM turn WHERE number = 1;

INSERT INTO run (id, owner, author, conversation_id, conversation, number, kind, origin, source, key, options, state, reply, head_seq, created_at, started_at, ended_at)
SELECT id, 'owner', 'owner', conversation_id, name, number, CASE WHEN i % 50 = 27 THEN 'command' ELSE 'turn' END,
    CASE WHEN rare THEN 'cron' WHEN i % 10 = 2 THEN 'webhook' ELSE 'rest' END,
    CASE WHEN rare THEN 'job:rare' WHEN i % 10 = 2 THEN 'webhook:github' ELSE '' END, id,
    CASE WHEN i % 100 = 31 THEN json_build_object('lineage', json_build_object('parent', 'run-' || i - 1, 'root', 'run-' || i - 1)) ELSE '{}' END,
    CASE WHEN rare THEN 'failed' WHEN open THEN 'awaiting_approval' ELSE 'completed' END, reply, 4, at, at, CASE WHEN NOT open THEN at END
FROM turn;
INSERT INTO delegation (run_id, owner, parent, root, root_conversation_id)
SELECT id, 'owner', 'run-' || i - 1, 'run-' || i - 1, 'id-main' FROM turn WHERE i % 100 = 31;
INSERT INTO fork (run_id, owner, original, conversation_id, sources)
SELECT id, 'owner', 'run-' || i - 11, conversation_id, '{id-main}' FROM turn WHERE i % 100 = 41;

CREATE TEMP VIEW tape AS
SELECT turn.*, said.* FROM turn, LATERAL (VALUES
    (1, 'run.received', '', 'user', message), (2, 'run.started', '', NULL, NULL),
    (3, 'model.reply', '1', 'assistant', reply), (4, 'run.completed', '', NULL, NULL)) said (seq, type, key, role, text);
INSERT INTO step (run_id, seq, type, key, at, content_hash, hash) SELECT id, seq, type, key, at, '', '' FROM tape;
INSERT INTO step_content (run_id, seq, data)
SELECT id, seq, CASE WHEN role IS NULL THEN '{}' ELSE format('{"message":{"role":"%s","parts":[{"kind":"text","text":"%s"}]}}', role, text) END::json FROM tape;
INSERT INTO message (conversation_id, run_number, run_id, seq, audience, labels)
SELECT conversation_id, number, id, seq, 'everyone', '{}' FROM tape WHERE role IS NOT NULL;
INSERT INTO message_count (conversation_id, messages) SELECT conversation_id, count(*) FROM message GROUP BY conversation_id;
INSERT INTO compaction (conversation_id, run_number, run_id, seq) SELECT conversation_id, number, id, 2 FROM turn WHERE name = 'main' AND number % 10 = 0;
INSERT INTO model_usage (at, user_id, run_id, conversation_id, purpose, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost)
SELECT at, 'owner', id, conversation_id, 'chat', 'lab:chat', 1000, 100, 0, 0, 0.001 FROM turn;

INSERT INTO approval (id, run_id, step, call, round, owner, conversation, asked_in, call_hash, question, for_admin, state, created_at, expires_at)
SELECT 'ask-' || i, id, 1, 0, 0, 'owner', name, name, '', '{"action":{"tool":"write_file","arguments":{}},"prompt":"May I?"}', i % 20 = 0,
    CASE WHEN rare THEN 'denied' WHEN open THEN 'pending' ELSE 'approved' END, at, now() + interval '1 day'
FROM turn WHERE rare OR open OR i % 10 = 0;
INSERT INTO inquiry (id, run_id, root, owner, question, expires_at) SELECT 'question-' || i, id, id, 'owner', 'Which?', now() + interval '1 day' FROM turn WHERE open;
INSERT INTO delivery (id, owner, kind, target, run_id, seq, approval_id, cause, text, state)
SELECT 'delivery-' || i, 'owner', 'result', '{"conversation":"main"}', id, 4, '', '', '', CASE WHEN rare THEN 'dead' ELSE 'delivered' END
FROM turn WHERE rare OR i % 10 = 2;
INSERT INTO guard_grant (id, owner, approval_id, scope, tool, terms, conversation_id, conversation, source, source_version)
SELECT 'grant-' || i, 'owner', 'ask-' || i, 'conversation', 'write_file', '{}', conversation_id, name, '', '' FROM turn WHERE open;
INSERT INTO host_grant (id, owner, skill, conversation_id, conversation, host) SELECT 'host-' || i, 'owner', '', conversation_id, name, i || '.example' FROM tenth;
INSERT INTO background_job (id, owner, conversation_id, conversation, run_id, step, call, round, command, status, started_at, deadline, ended_at)
SELECT 'command-' || i, 'owner', conversation_id, name, id, 1, 0, 0, 'make', 'exited', at, at, at - interval '2 hours' FROM tenth;
INSERT INTO sleep (id, run_id, owner, conversation_id, conversation, wake_at) SELECT 'sleep-' || i, id, 'owner', conversation_id, name, now() + interval '1 day' FROM tenth;
INSERT INTO space (id, run_id, owner, plan) SELECT 'space-' || i, id, 'owner', '{"goal":"Tidy up","tasks":[]}' FROM tenth;
INSERT INTO job (id, owner, configured, spec, name, unattended, zone, created_at, updated_at)
SELECT 'job-' || i, 'owner', false, json_build_object('name', 'job-' || i, 'reminder', 'Stretch', 'schedule', json_build_object('text', 'in 5m', 'since', at)),
    'job-' || i, false, 'UTC', at, at FROM tenth;

-- The product bounds these: 1,000 firings a job, 1,000 records a source and outcome, 5,000 memories and 100 nodes.
INSERT INTO job_firing (job_id, key, cause, outcome, due_at, last_due_at, count, reason, run_id)
SELECT CASE WHEN i % 100 = 0 THEN 'job-10' ELSE 'job-' || i END, id, 'schedule', 'started', at, at, 1, '', id FROM tenth;
INSERT INTO webhook_delivery (owner, source, outcome, reason, event, delivery_id, run_id, at)
SELECT 'owner', CASE WHEN rare THEN 'rare' ELSE 'source-' || i / 10 % 10 END, CASE WHEN rare THEN 'refused' ELSE 'accepted' END, '', 'push', id, id, at
FROM turn WHERE rare OR i % 10 = 2;
INSERT INTO memory (owner, category, key, value, confidence, source) SELECT 'owner', 'fact', id, message, 0.8, 'user' FROM turn WHERE i % 20 = 0 AND i <= 100000;
INSERT INTO node (id, owner, name, code_hash, code_until, key, expires_at) SELECT 'node-' || i, 'owner', 'node-' || i, i, now(), i, now() + interval '1 day' FROM household;

INSERT INTO principal (id, role) SELECT 'user-' || i, 'user' FROM household;
INSERT INTO device (id, user_id, claim, scopes) SELECT 'device-' || i, 'owner', '{}', '{}' FROM household;
INSERT INTO access_token (id, hash, user_id, name, scopes) SELECT 'token-' || i, i, 'owner', 'script', '{}' FROM household;

RESET session_replication_role;
ANALYZE;
