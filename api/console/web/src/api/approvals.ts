import { useEffect } from "preact/hooks";
import { type Paged, usePaged } from "../ui/data";
import { Store, useStore } from "../ui/store";
import { api, must, type Schema } from "./client";

export type Approval = Schema<"Approval">;

// Another user's question reaches an admin with no step of the admin's own runs to announce it.
const pollMs = 20_000;
const decisions = new Store(0);

/** Lists approvals, newest first, and keeps the list current. */
export function useApprovals(filter: { state?: Approval["state"]; conversation?: string }): Paged<Approval> {
  const list = usePaged((cursor) => must(api.GET("/api/v1/approvals", { params: { query: { ...filter, cursor, limit: 50 } } })), [filter.state, filter.conversation], {
    // That of a job or another agent belongs to a conversation only once its notice has arrived there.
    live: ({ type, kind, conversation }) => type.startsWith("approval.") || type === "run.cancelled" || type === "run.failed" || (kind === "notice" && conversation === filter.conversation),
  });
  const decided = useStore(decisions);
  useEffect(() => {
    if (decided) list.reload();
    const timer = filter.conversation ? undefined : setInterval(list.reload, pollMs);
    return () => clearInterval(timer);
  }, [decided, list.reload]);
  return list;
}

export async function decide(id: string, body: Schema<"Decision">): Promise<void> {
  try {
    await must(api.POST("/api/v1/approvals/{id}", { params: { path: { id } }, body }));
  } finally {
    // A refusal may mean that it was answered elsewhere.
    decisions.set(decisions.value + 1);
  }
}
