import { useMemo } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { type Paged, useData } from "../../ui";

export type Message = Schema<"Message">;

export interface History {
  view: Schema<"ConversationView">;
  /** Newest first. */
  messages: Message[];
  /** The cursor of the messages before these. */
  older: string | null;
}

const pageSizes = { first: 100, newer: 20, older: 300 };

async function refresh(conversation: string, before: History | undefined, withOlder: boolean): Promise<History> {
  const page = (limit: number, cursor?: string) => must(api.GET("/api/v1/messages", { params: { query: { conversation, limit, cursor } } }));
  // The view comes first, so that a turn which it no longer lists as open is whole in the messages.
  const view = await must(api.GET("/api/v1/conversations/view", { params: { query: { conversation } } }));
  if (!view.id) return { view, messages: [], older: null };
  const newest = before?.view.id === view.id ? before.messages[0] : undefined;
  let { items, next } = await page(newest ? pageSizes.newer : pageSizes.first);
  if (!before || !newest) return { view, messages: items, older: next };
  while (next && items.every(({ position }) => position > newest.position)) {
    const following = await page(pageSizes.older, next);
    [items, next] = [[...items, ...following.items], following.next];
  }
  const messages = [...items.filter(({ position }) => position > newest.position), ...before.messages];
  if (!withOlder || !before.older) return { view, messages, older: before.older };
  const earlier = await page(pageSizes.older, before.older);
  return { view, messages: [...messages, ...earlier.items], older: earlier.next };
}

/** Keeps a conversation current, reading only what is new. `more` adds older messages. */
export function useHistory(name: string): Omit<Paged<never>, "data"> & { data?: History } {
  const kept = useMemo<{ history?: History; withOlder: boolean }>(() => ({ withOlder: false }), [name]);
  const { data, error, reload } = useData(async () => {
    const { withOlder } = kept;
    kept.withOlder = false;
    return (kept.history = await refresh(name, kept.history, withOlder));
  }, [name], { live: ({ conversation, type }) => conversation === name && /^(run\.|approval\.|model\.reply|tool\.result)/.test(type) });
  const more = () => {
    kept.withOlder = true;
    reload();
  };
  return { data, error, reload, more: data?.older ? more : undefined };
}

/**
 * Groups messages by run, oldest first, so that a queued message never lands inside an earlier answer.
 * Commands and notices that came during a turn join it, or they would push its reply out of sight.
 */
export function byRun({ messages, view }: History): [string, Message[]][] {
  const spans = new Map<string, { end: number; isTurn: boolean }>();
  for (const { run_id: run, position, aside } of messages) {
    const { end = run === view.open[0]?.id ? Infinity : position, isTurn = false } = spans.get(run) ?? {};
    spans.set(run, { end, isTurn: isTurn || !aside });
  }
  const runs = new Map<string, Message[]>();
  const hosts = new Map<string, string>();
  let unfinished: string[] = [];
  for (const message of messages.toReversed()) {
    const run = message.run_id;
    if (!hosts.has(run)) {
      unfinished = unfinished.filter((turn) => (spans.get(turn)?.end ?? 0) > message.position);
      if (spans.get(run)?.isTurn) unfinished.push(run);
      hosts.set(run, spans.get(run)?.isTurn ? run : (unfinished[0] ?? run));
    }
    const host = hosts.get(run) ?? run;
    runs.set(host, [...(runs.get(host) ?? []), message]);
  }
  return [...runs];
}
