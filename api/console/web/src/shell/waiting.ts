import { useEffect, useRef } from "preact/hooks";
import type { Schema } from "../api/client";
import { useApprovals } from "../api/approvals";
import { href, navigate } from "../ui";

function notify(approval: Schema<"Approval">): Notification | undefined {
  if (!("Notification" in window) || Notification.permission !== "granted" || document.hasFocus()) return undefined;
  try {
    // With the same tag, several tabs show one notification.
    const shown = new Notification("Holdfast needs your approval", { body: approval.summary, tag: approval.id });
    shown.onclick = () => {
      focus();
      navigate(href("approvals"));
    };
    return shown;
  } catch {
    return undefined; // Phones let only a service worker notify.
  }
}

/** Counts the approvals that wait, and has the browser tell of each new one until it is answered. */
export function useWaiting(): string {
  const { data, more } = useApprovals({ state: "pending" });
  const known = useRef<Map<string, Notification | undefined>>(null);
  useEffect(() => {
    if (!data) return;
    const before = known.current;
    const now = new Map(data.map((approval) => [approval.id, !before || before.has(approval.id) ? before?.get(approval.id) : notify(approval)]));
    before?.forEach((shown, id) => now.has(id) || shown?.close());
    known.current = now;
  }, [data]);
  return data?.length ? `${data.length}${more ? "+" : ""}` : "";
}
