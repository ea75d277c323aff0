import { Store } from "../ui/store";
import { api, must, type Schema } from "./client";

/** Counts edits that no run reports, so that lists know to reload. */
export const conversationEdits = new Store(0);

export async function editConversation(conversation: string, body: Schema<"ConversationChange">): Promise<void> {
  await must(api.PATCH("/api/v1/conversations", { params: { query: { conversation } }, body }));
  conversationEdits.set(conversationEdits.value + 1);
}

/** Works on plain HTTP too, where crypto.randomUUID is missing. */
export function randomId(bytes: number): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function newName(): string {
  return `chat-${randomId(5)}`;
}

const madeUp: [RegExp, string][] = [
  [/^agent:([^:]+):chat-[\da-f]{10}$/, "Chat with $1"],
  [/^agent:([^:]+):task-[\da-f-]{36}$/, "Task for $1"],
  [/^task-[\da-f-]{36}$/, "Task for main"],
  [/^space-[\da-f-]{36}$/, "A space"],
  [/^webhook:([^:]+):[\da-f-]{36}$/, "Webhook $1"],
];

/** A name as people should see it. Those that the console or the gateway made up mean nothing to them. */
export function nameShown(name: string, ifMadeUp = "New chat"): string {
  const known = madeUp.find(([pattern]) => pattern.test(name));
  if (known) return name.replace(...known);
  return /^chat-[\da-f]{10}$/.test(name) ? ifMadeUp : name;
}
