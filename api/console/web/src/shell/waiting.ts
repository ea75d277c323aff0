import { useEffect, useRef } from "preact/hooks";
import { useApprovals } from "../api/approvals";
import { openQuestions, useQuestionFeed } from "../api/questions";
import { href, navigate, useStore } from "../ui";

function notify(title: string, body: string, tag: string): Notification | undefined {
  if (!("Notification" in window) || Notification.permission !== "granted" || document.hasFocus()) return undefined;
  try {
    // With the same tag, several tabs show one notification.
    const shown = new Notification(title, { body, tag });
    shown.onclick = () => {
      focus();
      navigate(href("approvals"));
    };
    return shown;
  } catch {
    return undefined; // Phones let only a service worker notify.
  }
}

/** Has the browser tell of each new one of `waiting`, until it is answered. */
function useNotices<T extends { id: string }>(title: string, waiting: T[] | undefined, bodyOf: (item: T) => string): void {
  const known = useRef<Map<string, Notification | undefined>>(null);
  useEffect(() => {
    if (!waiting) return;
    const before = known.current;
    const now = new Map(waiting.map((item) => [item.id, !before || before.has(item.id) ? before?.get(item.id) : notify(title, bodyOf(item), item.id)]));
    before?.forEach((shown, id) => now.has(id) || shown?.close());
    known.current = now;
  }, [waiting]);
}

/** Counts the approvals and questions that wait. */
export function useWaiting(): string {
  const { data, more } = useApprovals({ state: "pending" });
  useQuestionFeed();
  const questions = useStore(openQuestions);
  useNotices("Holdfast needs your approval", data, ({ summary }) => summary);
  useNotices("Holdfast has a question", questions, ({ question }) => question);
  const count = (data?.length ?? 0) + (questions?.length ?? 0);
  return count ? `${count}${more ? "+" : ""}` : "";
}
