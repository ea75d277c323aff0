-- name: McpToolRecord :exec
-- The first definition seen is accepted, and a later one only by McpToolAccept.
WITH withdrawn AS (
    UPDATE mcp_tool SET listed = false WHERE owner = @owner AND server = @server AND listed AND name <> ALL (@names::text[])
)
INSERT INTO mcp_tool (owner, server, name, definition, accepted)
SELECT @owner, @server, unnest(@names::text[]), unnest(@definitions::text[]), unnest(@definitions::text[])
ON CONFLICT (owner, name) DO UPDATE SET definition = excluded.definition, listed = true
WHERE mcp_tool.definition <> excluded.definition OR NOT mcp_tool.listed;

-- name: McpToolList :many
SELECT name, definition, accepted FROM mcp_tool WHERE owner = @owner AND server = @server AND listed ORDER BY name;

-- name: McpToolGet :one
SELECT name, definition, accepted FROM mcp_tool WHERE owner = @owner AND name = @name;

-- name: McpToolAccept :exec
UPDATE mcp_tool SET accepted = @definition WHERE owner = @owner AND name = @name;
