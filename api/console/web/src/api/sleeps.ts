import { type Paged, usePaged } from "../ui/data";
import { api, must, type Schema } from "./client";

export type Sleep = Schema<"Sleep">;

/** Lists every sleep, and reads them again when a run ends; with `watched`, only one of that conversation. */
export function useSleeps(watched?: string): Paged<Sleep> {
  return usePaged((cursor) => must(api.GET("/api/v1/sleeps", { params: { query: { cursor, limit: 100 } } })), [], {
    live: ({ type, conversation }) => /^run\.(completed|cancelled|failed)/.test(type) && (!watched || conversation === watched),
  });
}

export function cancelSleep({ id }: Sleep): Promise<unknown> {
  return must(api.DELETE("/api/v1/sleeps/{id}", { params: { path: { id } } }));
}
