import { session } from "./client";
import { consoleHeader } from "./key";

export interface StreamEvent {
  name: string;
  data: string;
}

export interface Listener {
  event(event: StreamEvent): void;
  /** Called each time the connection is made or lost. */
  connected?(up: boolean): void;
  /** Called when the server has no more to send, or the thing followed is gone. */
  ended?(): void;
}

// The gateway sends something every 15 seconds, so a longer silence is a dead connection.
const silenceMs = 40_000;

export function sleep(ms: number): Promise<void> {
  return new Promise((wake) => setTimeout(wake, ms));
}

/** Reads server-sent events until `stop`, reconnecting after the last id. EventSource cannot send our header. */
export async function follow(path: string, stop: AbortSignal, listener: Listener, lastId = ""): Promise<void> {
  for (let failures = 0; !stop.aborted; failures++) {
    const silent = new AbortController();
    let watchdog = setTimeout(() => silent.abort(), silenceMs);
    try {
      const headers = lastId ? { ...consoleHeader(), "Last-Event-ID": lastId } : consoleHeader();
      const response = await fetch(path, { headers, cache: "no-store", signal: AbortSignal.any([stop, silent.signal]) });
      if (response.status === 401) return session.set(null);
      if (response.status === 204 || response.status === 404) return listener.ended?.();
      if (!response.ok || !response.body) throw new Error(response.statusText);
      failures = 0;
      listener.connected?.(true);
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let rest = "";
      for (let chunk = await reader.read(); !chunk.done && !stop.aborted; chunk = await reader.read()) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => silent.abort(), silenceMs);
        const blocks = (rest + chunk.value).split("\n\n");
        rest = blocks.pop() ?? "";
        for (const lines of blocks.map((block) => block.split("\n"))) {
          const field = (name: string) => lines.find((line) => line.startsWith(`${name}: `))?.slice(name.length + 2);
          const data = field("data");
          lastId = field("id") ?? lastId;
          if (data) listener.event({ name: field("event") ?? "", data });
        }
      }
    } catch {
      if (!stop.aborted) listener.connected?.(false);
    } finally {
      clearTimeout(watchdog);
    }
    await sleep(Math.min(200 * 2 ** failures, 2000));
  }
}
