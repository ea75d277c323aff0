import { Store, useStore } from "./store";

const tick = new Store(0);
setInterval(() => tick.set(tick.value + 1), 5000);

/** Writes a length of time in its largest unit: "340 ms", "2.5 s", "3 min", "2 h", "5 days". */
export function formatDuration(ms: number): string {
  const seconds = ms / 1000;
  if (seconds < 1) return `${Math.round(ms)} ms`;
  if (seconds < 60) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

/** "3 min ago" or "in 2 h", kept current, with the exact time as its tooltip. */
export function Time({ at }: { at?: string | null }) {
  useStore(tick);
  if (!at) return null;
  const date = new Date(at);
  const ahead = date.getTime() - Date.now();
  // A time set two hours ahead should not read "in 1 h" a moment later.
  const span = formatDuration(ahead > 0 ? ahead + Math.min(ahead / 20, 60_000) : -ahead);
  const words = Math.abs(ahead) < 10_000 ? "just now" : ahead > 0 ? `in ${span}` : `${span} ago`;
  return <time dateTime={at} title={date.toLocaleString()}>{words}</time>;
}
