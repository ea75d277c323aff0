import { useEffect, useRef } from "preact/hooks";
import { Store } from "../ui/store";
import type { Schema } from "./client";
import { follow } from "./stream";

export type Activity = Schema<"Activity">;

/** False while the gateway cannot be reached. */
export const online = new Store(true);

const listeners = new Set<(activity: Activity | null) => void>();

function hear(news: Activity | boolean): void {
  if (typeof news === "boolean") online.set(news);
  if (news) listeners.forEach((listener) => listener(news === true ? null : news));
}

/** Follows the user's runs until `stop`. Tabs share one connection, because a browser allows a host only six. */
export function startLive(user: string, stop: AbortSignal): void {
  const name = `holdfast-activity-${user}`;
  const tabs = "locks" in navigator ? new BroadcastChannel(name) : undefined;
  const tell = (news: Activity | boolean) => {
    hear(news);
    tabs?.postMessage(news);
  };
  const lead = () => follow("/api/v1/activity", stop, { event: ({ data }) => tell(JSON.parse(data) as Activity), connected: tell });
  if (!tabs) return void lead();
  tabs.onmessage = (message: MessageEvent<Activity | boolean>) => hear(message.data);
  stop.addEventListener("abort", () => tabs.close());
  navigator.locks.request(name, { signal: stop }, lead).catch(() => undefined); // It rejects only when stopped.
}

/** Calls `listener` for each step of the user's runs, and with null when steps may have been missed. */
export function useLive(listener: (activity: Activity | null) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useEffect(() => {
    const call = (activity: Activity | null) => latest.current(activity);
    listeners.add(call);
    return () => listeners.delete(call);
  }, []);
}
