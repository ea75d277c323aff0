import type { Schema } from "../../api/client";
import { Badge, Code, Fold, Icon } from "../../ui";
import { Arguments } from "../approvals/Arguments";
import type { Message } from "./history";

export function ToolCard({ call, result, waiting }: { call: Schema<"ToolCall">; result?: Message; waiting: boolean }) {
  const given = (call.arguments ?? {}) as Record<string, unknown>;
  const gist = [given.command, given.path, given.url, given.query, ...Object.values(given)].find((value) => typeof value === "string");
  const outcome = !result ? <Badge>{waiting ? "Waiting" : "Running"}</Badge>
    : result.is_error ? <Badge tone="critical">Not done</Badge>
    : <span class="done" role="img" aria-label="Done"><Icon name="check" /></span>;
  return (
    <div class="tool">
      <Fold summary={<><code>{call.name}</code><span class="clip grow">{gist?.slice(0, 200)}</span>{outcome}</>}>
        {call.malformed ? <Code value={call.malformed} /> : <Arguments value={given} />}
        {result && <Code value={result.text || "(no output)"} />}
      </Fold>
    </div>
  );
}
