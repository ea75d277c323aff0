import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useApprovals } from "../../api/approvals";
import { openQuestions } from "../../api/questions";
import { Button, useStore } from "../../ui";
import { ApprovalCard } from "../approvals/ApprovalCard";
import { byRun, type History } from "./history";
import { Surface } from "./Surface";
import { Turn, type TurnContext } from "./Turn";

interface TranscriptProps {
  history: History;
  more?: () => void;
  reload(): void;
  /** Counts what this tab has sent; each brings the end into view. */
  sent: number;
}

const runsInBlock = 12;

/** Numbers blocks from the anchor's, so that a run stays in its block as others arrive at either end. */
function inBlocks<Run extends [string, unknown]>(runs: Run[], anchor?: string): [number, Run[]][] {
  const origin = runs.findIndex(([id]) => id === anchor);
  const blocks = new Map<number, Run[]>();
  runs.forEach((run, i) => {
    const number = Math.floor((i - origin) / runsInBlock);
    blocks.set(number, [...(blocks.get(number) ?? []), run]);
  });
  return [...blocks];
}

export function Transcript({ history, more, reload, sent }: TranscriptProps) {
  const { view, messages, older } = history;
  const approvals = useApprovals({ conversation: view.name }).data ?? [];
  const [anchor] = useState(() => byRun(history).slice(-runsInBlock)[0]?.[0]);
  const questions = useStore(openQuestions) ?? [];
  const context: TurnContext = {
    conversation: view.name, approvals: new Map(approvals.map((approval) => [approval.prompt, approval])), questions, surfaces: new Map(), reload,
  };
  const calls = messages.flatMap((message) => message.calls?.toReversed() ?? []).filter(({ name }) => name === "show_ui");
  for (const surface of view.surfaces) {
    const call = calls.find((candidate) => (candidate.arguments as { surface?: string }).surface === surface.surface);
    if (call) context.surfaces.set(call, surface);
  }
  const placed = [...context.surfaces.values()];
  // A job's question is asked here in other words than its prompt's.
  const unplaced = approvals.filter(({ state, prompt }) => state === "pending" && !messages.some(({ aside, text }) => aside && text === prompt));
  return (
    <Scroller more={more} older={older} sent={sent}>
      {!older && view.surfaces.map((surface) => !placed.includes(surface) && <div key={surface.surface} class="turn"><Surface surface={surface} conversation={view.name} /></div>)}
      {inBlocks(byRun(history), anchor).map(([number, runs]) => (
        <div key={number} class={number < 0 ? "block earlier" : "block"}>
          {runs.map(([run, ofRun]) => {
            const place = view.open.findIndex(({ id }) => id === run);
            return <Turn key={run} messages={ofRun} open={view.open[place]} queued={place > 0} context={context} />;
          })}
        </div>
      ))}
      {unplaced.map((approval) => approval.conversation !== view.name && <div key={approval.id} class="turn"><ApprovalCard approval={approval} inInbox /></div>)}
    </Scroller>
  );
}

/** The scroller is laid out from its end, so it stays there as text arrives, and older messages push nothing. */
function Scroller({ more, older, sent, children }: Pick<TranscriptProps, "more" | "sent"> & { older: string | null; children: ComponentChildren }) {
  const scroller = useRef<HTMLDivElement>(null);
  const top = useRef<HTMLDivElement>(null);
  const [away, setAway] = useState(false);
  const toEnd = () => scroller.current?.scrollTo({ top: 0 });
  useLayoutEffect(toEnd, [sent]);
  useEffect(() => {
    const nearTop = new IntersectionObserver(([seen]) => seen?.isIntersecting && more?.(), { root: scroller.current, rootMargin: "1500px" });
    if (top.current) nearTop.observe(top.current);
    return () => nearTop.disconnect();
  }, [older]);
  return (
    <>
      <div class="transcript" ref={scroller} tabIndex={0} role="log" aria-live="off" aria-label="Messages" onScroll={(event) => setAway(event.currentTarget.scrollTop < -400)}>
        <div class="thread">
          {more && <div class="row center" ref={top}><Button kind="quiet" onClick={more}>Earlier messages</Button></div>}
          {children}
        </div>
      </div>
      <div class="to-end">{away && <Button icon="down" label="Go to the newest message" onClick={toEnd} />}</div>
    </>
  );
}
