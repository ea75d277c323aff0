import type { Schema } from "../../api/client";

type Spend = Schema<"Spend">;

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export function formatCount(count: number): string {
  return count < 10_000 ? count.toLocaleString("en") : compact.format(count);
}

/** Uses more places where cents would show nothing. */
export function formatDollars(amount: number): string {
  return amount > 0 && amount < 0.0001 ? "<$0.0001" : `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

export function tokensOf(spend: Spend): number {
  return spend.input_tokens + spend.output_tokens + spend.cache_read_tokens + spend.cache_write_tokens;
}

/** A call with no price is not a free one. */
export function costOf(spend: Spend): string {
  if (spend.unpriced_calls === 0) return formatDollars(spend.cost);
  return spend.unpriced_calls === spend.calls ? "no price" : `over ${formatDollars(spend.cost)}`;
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Splits what someone typed as a list. */
export function listOf(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

/** "Tomorrow at 09:00", by the clock of the offset that the time is written with. */
export function dayAndTime(at: string): string {
  const wall = new Date(`${at.slice(0, 19)}Z`);
  const today = new Date(Date.now() + wall.getTime() - Date.parse(at));
  const days = Math.floor(wall.getTime() / 86_400_000) - Math.floor(today.getTime() / 86_400_000);
  const year = wall.getUTCFullYear() === today.getUTCFullYear() ? undefined : "numeric";
  const day = ["Yesterday", "Today", "Tomorrow"][days + 1] ?? wall.toLocaleDateString("en-GB", { weekday: "short", day: "numeric", month: "short", year, timeZone: "UTC" });
  return `${day} at ${at.slice(11, 16)}`;
}
