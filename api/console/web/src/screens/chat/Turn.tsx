import { Fragment } from "preact";
import type { Approval } from "../../api/approvals";
import type { Schema } from "../../api/client";
import type { Question } from "../../api/questions";
import { Badge, CopyButton, href, Icon, Markdown, Notice, Time } from "../../ui";
import { ApprovalCard } from "../approvals/ApprovalCard";
import { QuestionCard } from "../approvals/QuestionCard";
import type { Message } from "./history";
import { LiveReply } from "./LiveReply";
import { Surface } from "./Surface";
import { ToolCard } from "./ToolCard";

export interface TurnContext {
  conversation: string;
  /** By the text of their prompt, whose place in the transcript each takes. */
  approvals: Map<string, Approval>;
  /** All of the user's open ones. */
  questions: Question[];
  /** By the last call that named each, which is where it is drawn. */
  surfaces: Map<Schema<"ToolCall">, Schema<"SurfaceView">>;
  reload(): void;
}

const attachedLine = /\n?\[Attached: "(.*)", [\w/]+, \d+ bytes\]$/gm;

// The gateway's wording around a question. Where that changes, its text is shown as it is.
const ownQuestionHint = "(Your next message here is the answer. /stop ends the wait.)";
const answerLead = /^The user answered: /;
const answerTaken = "Your answer has been passed on.";
const relayedQuestion = /\n\nTo answer it, send `\/answer (\w+)` and your answer\.$/;

/** The notice of a question from a job or another agent. */
function Relayed({ asked, open }: { asked: string; open?: Question }) {
  return open ? <QuestionCard question={open} /> : <><Markdown text={asked} /><p class="answer">It no longer waits for an answer.</p></>;
}

function Answered({ question, result }: { question: string; result: string }) {
  return <><Markdown text={question} /><p class="answer plain" dir="auto">{result.replace(answerLead, "You answered: ")}</p></>;
}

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
  const asking = context.questions.filter(({ run_id: run }) => run === open?.id);
  const waiting = open?.state === "awaiting_approval" || asking.length > 0;
  const last = messages.at(-1);
  const answers = messages.flatMap(({ role, tool, text }) => (role === "tool" && tool === "ask_user" ? text.replace(answerLead, "") : []));
  // The turn's own question and its answer are drawn with the call, so these would say the same twice.
  const repeats = ({ aside, role, text }: Message) => aside && (role === "user" ? answers.includes(text.trim()) : text.endsWith(ownQuestionHint) || (text === answerTaken && answers.length > 0));
  if (messages.every(repeats)) return null;

  function draw(message: Message, index: number) {
    if (repeats(message)) return null;
    if (message.role === "user") return <Said text={message.text} />;
    if (message.role === "tool") return null;
    const approval = message.aside && context.approvals.get(message.text);
    if (approval) return <ApprovalCard approval={approval} />;
    const relayed = message.aside && relayedQuestion.exec(message.text);
    if (relayed) return <Relayed asked={message.text.slice(0, relayed.index)} open={context.questions.find(({ id }) => id === relayed[1])} />;
    if (message.text.startsWith("[Error] ")) return <Notice tone="warning"><Markdown text={message.text.slice("[Error] ".length)} /></Notice>;
    // Results follow their message in the order of its calls. The calls' own ids may repeat.
    const results = message.calls ? messages.slice(index + 1).filter(({ role }) => role === "tool") : [];
    return (
      <>
        {message.text && <Markdown text={message.text} />}
        {message.calls?.map((call, i) => {
          const asked = call.name === "ask_user" && (call.arguments as { question?: unknown } | null)?.question;
          const result = results[i];
          if (typeof asked === "string" && result && !result.is_error) return <Answered key={i} question={asked} result={result.text} />;
          const surface = context.surfaces.get(call);
          return (
            <Fragment key={i}>
              {(!surface || result?.is_error) && !(asked && !result && asking.length > 0) && <ToolCard call={call} result={result} waiting={waiting} />}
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
      {asking.map((question) => <QuestionCard key={question.id} question={question} />)}
      {queued && <p class="row end"><Badge>Queued</Badge></p>}
      {open && !queued && <LiveReply run={open.id} shown={messages[0]?.role === "user" ? replies : undefined} waiting={waiting} onEnd={context.reload} />}
      {!open && last?.role === "assistant" && (
        <div class="row turn-foot">
          <CopyButton text={last.text} label="Copy the reply" />
          <a class="button quiet square" href={href("runs", last.run_id)} aria-label="Open the run" title="Open the run"><Icon name="list" /></a>
          <small><Time at={last.at} /></small>
        </div>
      )}
    </article>
  );
}
