import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, type Schema, session } from "../../api/client";
import { Button, Code, Fold, Loaded, Notice, toast, useAction, useData } from "../../ui";

type File = Schema<"EditedFile">;

interface EditorProps {
  /** Names the file to a screen reader, and its draft. */
  name: string;
  load(): Promise<File>;
  save(edit: Schema<"FileEdit">): Promise<File>;
  /** Numbers the lines, for a file whose errors name one. */
  numbered?: boolean;
}

// An unsaved edit outlasts a visit to another screen, together with the version that it began from.
const drafts = new Map<string, { base: File; text: string }>();
addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());

export function FileEditor(props: EditorProps) {
  const file = useData(props.load, [props.name]);
  return <Loaded state={file}>{(opened) => <Editor key={props.name} {...props} opened={opened} />}</Loaded>;
}

function Editor({ name, load, save, numbered, opened }: EditorProps & { opened: File }) {
  const key = `${session.value?.id} ${name}`;
  const [{ base, text }, setDraft] = useState(drafts.get(key) ?? { base: opened, text: opened.text });
  const [stale, setStale] = useState(false);
  const [setAside, keep] = useState<string>();
  const area = useRef<HTMLTextAreaElement>(null);
  const changed = text !== base.text;
  useEffect(() => void (changed ? drafts.set(key, { base, text }) : drafts.delete(key)), [base, text]);

  const saving = useAction(async () => {
    try {
      const saved = await save({ text, version: base.version });
      setDraft((now) => ({ base: saved, text: now.text === text ? saved.text : now.text }));
      toast("Saved");
    } catch (error) {
      if (error instanceof ApiError && error.status === 409) return setStale(true);
      throw error;
    }
  }, { inline: true });

  async function reopen(): Promise<void> {
    const newer = await load();
    keep(stale ? text : undefined);
    setDraft({ base: newer, text: newer.text });
    setStale(false);
  }

  function saveOnShortcut(event: KeyboardEvent): void {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (changed) void saving.run();
  }

  const lines = text.split("\n");
  const error = changed ? saving.error : undefined;
  const faulty = [...(error ?? "").matchAll(/\.(?:yaml|yml|toml):(\d+)/g)].map((found) => Number(found[1]));
  function showLine(line: number): void {
    const start = lines.slice(0, line - 1).join("\n").length + Number(line > 1);
    area.current?.focus({ preventScroll: true });
    area.current?.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    area.current?.previousElementSibling?.querySelector("mark")?.scrollIntoView({ block: "center" });
  }

  const rows = Math.max(lines.length + 1, 14);
  const numbers = lines.map((_, i) => (faulty.includes(i + 1) ? <mark key={i}>{`${i + 1}\n`}</mark> : `${i + 1}\n`));
  return (
    <div class="stack">
      {opened.read_only && <Notice>Everyone shares this file, so only an admin can change it.</Notice>}
      {setAside !== undefined && <Fold summary="Your unsaved text, to copy from"><Code value={setAside} /></Fold>}
      <div class={`editor ${numbered ? "numbered" : ""}`}>
        {numbered && <pre aria-hidden="true">{numbers}</pre>}
        <textarea ref={area} aria-label={name} value={text} rows={rows} wrap={numbered ? "off" : "soft"} spellcheck={false} autocapitalize="off" readOnly={opened.read_only}
          placeholder="This file is empty." onKeyDown={saveOnShortcut} onInput={(event) => setDraft({ base, text: event.currentTarget.value })} />
      </div>
      {!opened.read_only && (
        <div class="editor-bar">
          {stale && <Notice tone="critical">This file has changed since you opened it, so nothing was saved. Open the newer version, and your text stays at hand to copy from.</Notice>}
          {error && <Notice tone="critical">{error}</Notice>}
          <div class="row">
            {stale ? <Button kind="primary" onClick={reopen}>Open the newer version</Button> : <Button kind="primary" busy={saving.busy} disabled={!changed} onClick={saving.run}>Save</Button>}
            {changed && !stale && <Button onClick={reopen}>Discard</Button>}
            {faulty[0] && <Button onClick={() => showLine(faulty[0] ?? 1)}>Go to line {faulty[0]}</Button>}
            <small>{changed ? "Unsaved changes" : base.version === "absent" ? "Saving creates this file" : "No changes"}</small>
          </div>
        </div>
      )}
    </div>
  );
}
