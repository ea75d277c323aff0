import { api, must, type Schema } from "../../api/client";
import { Badge, Code, CopyButton, Exact, Fold, Loaded, useData } from "../../ui";
import { plural } from "../parts";

const recent = 6;

export function SentRequest({ id, step }: { id: string; step: number }) {
  const request = useData(() => must(api.GET("/api/v1/runs/{id}/request", { params: { path: { id }, query: { step } } })), [id, step]);
  return (
    <Loaded state={request}>
      {(sent) => (
        <>
          <div class="row spread">
            <p class="muted">To <code>{sent.model}</code>{sent.max_tokens && `, for up to ${plural(sent.max_tokens, "token")}`}{sent.thinking && `, thinking ${sent.thinking}`}</p>
            <CopyButton label="Copy the request as JSON" text={JSON.stringify(sent, null, 2)} />
          </div>
          <div>
            <Fold summary={`System prompt, ${plural(sent.system.join("").length, "character")}`}>{sent.system.map((block, i) => <Code key={i} value={block} />)}</Fold>
            <Fold summary={plural(sent.tools.length, "tool")}>{sent.tools.map((tool) => <Fold key={tool.name} summary={<code>{tool.name}</code>}><Code value={tool} /></Fold>)}</Fold>
            {sent.messages.length > recent && <Fold summary={plural(sent.messages.length - recent, "earlier message")}>{sent.messages.slice(0, -recent).map(message)}</Fold>}
          </div>
          {sent.messages.slice(-recent).map(message)}
        </>
      )}
    </Loaded>
  );
}

type Sent = Schema<"SentRequest">["messages"][number];

function message({ role, tool, parts }: Sent, key: number) {
  return (
    <div key={key} class="stack tight">
      <div><Badge tone={role === "user" ? "accent" : "neutral"}>{tool ? `${role}: ${tool}` : role}</Badge></div>
      {parts?.map(({ kind, text, call, media }, i) => (
        <p key={i} class="step-text">
          {kind !== "text" && <strong>{kind.replace("_", " ")} </strong>}
          <Exact text={call ? `${call.name} ${JSON.stringify(call.arguments)}` : media ? `${media.name} (${media.type})` : (text ?? "")} />
        </p>
      ))}
    </div>
  );
}
