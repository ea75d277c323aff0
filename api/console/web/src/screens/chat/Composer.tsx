import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Schema } from "../../api/client";
import { randomId } from "../../api/conversations";
import { Button, Icon, Notice, useAction } from "../../ui";
import { attachable, checkFiles, encodeFile } from "./attachments";

export interface Outgoing {
  message: string;
  attachments: Schema<"Attachment">[];
  /** The same for each try at the same message, so that it is taken once. */
  key: string;
}

interface ComposerProps {
  /** Names the place where unsent text outlasts a reload. */
  draft: string;
  commands: Schema<"SlashCommand">[];
  send(outgoing: Outgoing): Promise<void>;
  stop?: () => Promise<unknown>;
  children: ComponentChildren;
}

// On a touch keyboard Enter is the only way to a new line, and focus would cover half the page.
const hasKeyboard = matchMedia("not (pointer: coarse)").matches;

export function Composer({ draft, commands, send, stop, children }: ComposerProps) {
  const [text, setText] = useState(() => sessionStorage.getItem(`draft/${draft}`) ?? "");
  const [files, setFiles] = useState<File[]>([]);
  const [chosen, setChosen] = useState(0);
  const [dismissed, setDismissed] = useState("");
  const input = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const key = useMemo(() => randomId(16), [text, files]);
  const ready = text.trim() !== "" || files.length > 0;
  const matches = /^\/\S*$/.test(text) && text !== dismissed ? commands.filter(({ name }) => name.startsWith(text.slice(1).toLowerCase())) : [];
  const match = matches[chosen];

  const attach = useAction((added: FileList | null | undefined) => setFiles(checkFiles([...files, ...(added ?? [])])));
  const submit = useAction(async () => {
    if (!ready) return;
    await send({ message: text, attachments: await Promise.all(files.map(encodeFile)), key });
    sessionStorage.removeItem(`draft/${draft}`);
    // Whatever was added while it was on its way is the start of the next message.
    setText((now) => (now.startsWith(text) ? now.slice(text.length) : now));
    setFiles((now) => now.filter((file) => !files.includes(file)));
  }, { inline: true });

  useEffect(() => {
    if (hasKeyboard) input.current?.focus();
  }, []);
  useLayoutEffect(() => {
    const style = input.current?.style;
    style?.setProperty("height", "auto");
    style?.setProperty("height", `${input.current?.scrollHeight}px`);
  }, [text]);
  useEffect(() => document.getElementById(`command-${match?.name}`)?.scrollIntoView({ block: "nearest" }), [match]);

  function type(value: string): void {
    setText(value);
    setChosen(0);
    input.current?.focus();
    try {
      sessionStorage.setItem(`draft/${draft}`, value);
    } catch {
      // A draft too long to keep can still be sent.
    }
  }

  function press(event: KeyboardEvent): void {
    const enter = event.key === "Enter" && !event.shiftKey;
    if (event.isComposing) return;
    if (match && (event.key === "ArrowDown" || event.key === "ArrowUp")) setChosen((chosen + (event.key === "ArrowDown" ? 1 : matches.length - 1)) % matches.length);
    else if (match && event.key === "Escape") setDismissed(text);
    else if (match && ((event.key === "Tab" && !event.shiftKey) || (enter && text !== `/${match.name}`))) type(`/${match.name} `);
    else if (enter && (hasKeyboard || event.ctrlKey || event.metaKey)) void submit.run();
    else return;
    event.preventDefault();
  }

  function receive(event: Event, data: DataTransfer | null): void {
    if (!data?.files.length) return;
    event.preventDefault();
    void attach.run(data.files);
  }

  return (
    <form class="composer" onSubmit={(event) => { event.preventDefault(); void submit.run(); }}
      onDragOver={(event) => event.dataTransfer?.types.includes("Files") && event.preventDefault()} onDrop={(event) => receive(event, event.dataTransfer)}>
      {match && (
        <ul class="commands" id="commands" role="listbox" aria-label="Commands" tabIndex={0}>
          {matches.map((command) => (
            <li key={command.name} id={`command-${command.name}`} role="option" aria-selected={command === match} onClick={() => type(`/${command.name} `)}>
              <code>/{command.name} <span class="muted">{command.args}</span></code>
              <small class="clip">{command.help}</small>
            </li>
          ))}
        </ul>
      )}
      {submit.error && <Notice tone="critical">{submit.error}</Notice>}
      {files.length > 0 && (
        <div class="row">
          {files.map((file, i) => (
            <span key={i} class="file">
              <Icon name="file" /><span class="clip">{file.name}</span>
              <Button kind="quiet" icon="close" label={`Remove ${file.name}`} onClick={() => setFiles(files.toSpliced(i, 1))} />
            </span>
          ))}
        </div>
      )}
      <textarea ref={input} rows={1} dir="auto" aria-label="Message" placeholder="Message Holdfast, or type / for commands" value={text}
        aria-autocomplete="list" aria-controls={match && "commands"} aria-activedescendant={match && `command-${match.name}`}
        onInput={(event) => type(event.currentTarget.value)} onKeyDown={press} onPaste={(event) => event.clipboardData?.getData("text") || receive(event, event.clipboardData)} />
      <div class="row">
        <input ref={picker} type="file" hidden multiple accept={attachable.join()} onChange={({ currentTarget }) => { void attach.run(currentTarget.files); currentTarget.value = ""; }} />
        <Button kind="quiet" icon="attach" label="Attach images or PDFs" onClick={() => picker.current?.click()} />
        <div class="grow">{children}</div>
        {stop && <Button icon="stop" label="Stop" onClick={stop} />}
        <Button kind="primary" icon="up" label="Send" submit busy={submit.busy} disabled={!ready} />
      </div>
    </form>
  );
}
