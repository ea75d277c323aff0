import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { CopyButton } from "./Button";
import { Icon } from "./Icon";

// Characters that show nothing, or reorder their neighbours, could make a command read as another.
const hidden = /((?![\n\t])(?!\r\n)[\p{Cc}\p{Cf}\u2028\u2029])/u;

/** Text in which every character can be seen. */
export function Exact({ text }: { text: string }) {
  const mark = (character: string) => <mark>U+{character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}</mark>;
  return <>{text.split(hidden).map((part, i) => (i % 2 ? mark(part) : part))}</>;
}

/** A block of text as it is, or any other value as indented JSON. */
export function Code({ value }: { value: unknown }) {
  const text = typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "");
  return (
    <div class="code">
      <pre tabIndex={0}><Exact text={text} /></pre>
      <CopyButton text={text} />
    </div>
  );
}

const diffClasses: Record<string, string> = { "+": "added", "-": "removed", "@": "muted" };

/** A unified diff. */
export function Diff({ text }: { text: string }) {
  const lines = text.replace(/\n$/, "").split(/\r?\n/);
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  return (
    <pre class="diff" tabIndex={0}>
      {lines.map((line, i) => <span key={i} class={i < firstHunk ? "muted" : diffClasses[line.charAt(0)]}><Exact text={line || " "} /></span>)}
    </pre>
  );
}

/** Content behind a summary line. It is built only once opened. */
export function Fold({ summary, children }: { summary: ComponentChildren; children: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  return (
    <details class="fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary><Icon name="chevron" />{summary}</summary>
      {open && <div class="stack">{children}</div>}
    </details>
  );
}
