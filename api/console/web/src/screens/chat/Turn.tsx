import { Fragment } from "preact";
import type { Approval } from "../../api/approvals";
import type { Schema } from "../../api/client";
import { Badge, CopyButton, Icon, Markdown, Notice, Time } from "../../ui";
import { ApprovalCard } from "../approvals/ApprovalCard";
import type { Message } from "./history";
import { LiveReply } from "./LiveReply";
import { Surface } from "./Surface";
import { ToolCard } from "./ToolCard";

export interface TurnContext {
  conversation: string;
  /** By the text of their prompt, whose place in the transcript each takes. */
  approvals: Map<string, Approval>;
  /** By the last call that named each, which is where it is drawn. */
  surfaces: Map<Schema<"ToolCall">, Schema<"SurfaceView">>;
  reload(): void;
}

const attachedLine = /\n?\[Attached: "(.*)", [\w/]+, \d+ bytes\]$/gm;

function Said({ text }: { text: string }) {
  const files = [...text.matchAll(attachedLine)];
  return (
    <div class="said">
      <p class="plain" dir="auto">{text.replace(attachedLine, "")}</p>
      {files.map(([, name], i) => <p key={i} class="muted"><Icon name="file" /> {name}</p>)}
    </div>
  );
}

/** One run: a message and all that came of it. `open` is set until it closes. */
export function Turn({ messages, open, queued, context }: { messages: Message[]; open?: Schema<"Run">; queued: boolean; context: TurnContext }) {
  const waiting = open?.state === "awaiting_approval";
  const last = messages.at(-1);

  function draw(message: Message, index: number) {
    if (message.role === "user") return <Said text={message.text} />;
    if (message.role === "tool") return null;
    const approval = message.aside && context.approvals.get(message.text);
    if (approval) return <ApprovalCard approval={approval} />;
    if (message.text.startsWith("[Error] ")) return <Notice tone="warning"><Markdown text={message.text.slice("[Error] ".length)} /></Notice>;
    // Results follow their message in the order of its calls. The calls' own ids may repeat.
    const results = message.calls ? messages.slice(index + 1).filter(({ role }) => role === "tool") : [];
    return (
      <>
        {message.text && <Markdown text={message.text} />}
        {message.calls?.map((call, i) => {
          const surface = context.surfaces.get(call);
          return (
            <Fragment key={i}>
              {(!surface || results[i]?.is_error) && <ToolCard call={call} result={results[i]} waiting={waiting} />}
              {surface && <Surface surface={surface} conversation={context.conversation} />}
            </Fragment>
          );
        })}
      </>
    );
  }

  const replies = messages.filter(({ role, aside }) => role === "assistant" && !aside).length;
  return (
    <article class="turn">
      {messages.map((message, i) => <Fragment key={message.position}>{draw(message, i)}</Fragment>)}
      {queued && <p class="row end"><Badge>Queued</Badge></p>}
      {open && !queued && <LiveReply run={open.id} shown={messages[0]?.role === "user" ? replies : undefined} waiting={waiting} onEnd={context.reload} />}
      {!open && last?.role === "assistant" && <div class="row turn-foot"><CopyButton text={last.text} label="Copy the reply" /><small><Time at={last.at} /></small></div>}
    </article>
  );
}
