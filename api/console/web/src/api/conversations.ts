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

/** A name as people should see it. Those that the console made up mean nothing to them. */
export function nameShown(name: string, ifMadeUp = "New chat"): string {
  const madeUp = /^(?:agent:([^:]+):)?chat-[\da-f]{10}$/.exec(name);
  if (!madeUp) return name;
  return madeUp[1] ? `Chat with ${madeUp[1]}` : ifMadeUp;
}
