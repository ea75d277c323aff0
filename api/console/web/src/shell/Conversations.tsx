import { useEffect, useState } from "preact/hooks";
import { api, must } from "../api/client";
import { conversationEdits, nameShown } from "../api/conversations";
import { href, Icon, Loaded, route, usePaged, useStore } from "../ui";

const typingPauseMs = 250;
// A space that a user starts gets a conversation in which nothing is said. It has a page of its own.
const carriesASpace = /^space-[\da-f-]{36}$/;

export function Conversations() {
  const [typed, setTyped] = useState("");
  const [q, setQ] = useState("");
  const [screen, current] = useStore(route).path;
  const edits = useStore(conversationEdits);
  const list = usePaged((cursor) => must(api.GET("/api/v1/conversations", { params: { query: { q, cursor, limit: 40, hide_delegated: true } } })), [q], {
    live: ({ type }) => type === "run.received" || type === "run.completed",
  });
  useEffect(() => {
    if (edits) list.reload();
  }, [edits]);
  useEffect(() => {
    const timer = setTimeout(() => setQ(typed.trim()), typingPauseMs);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <nav class="conversations" aria-label="Conversations">
      <label class="search">
        <Icon name="search" />
        <input type="search" aria-label="Search conversations" placeholder="Search conversations" maxLength={256} value={typed} onInput={(event) => setTyped(event.currentTarget.value)} />
      </label>
      <Loaded state={list}>
        {(all) => all.length === 0 ? <small>{q ? "Nothing matches." : "Your conversations will be listed here."}</small> : all.map(({ name, label }) => !carriesASpace.test(name) && (
          <a key={name} class="nav-link" href={href("chat", name)} aria-current={screen === "chat" && name === current ? "page" : undefined}>
            <span class="clip">{label || nameShown(name, "Untitled")}</span>
          </a>
        ))}
      </Loaded>
    </nav>
  );
}
