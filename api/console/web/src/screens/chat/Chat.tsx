import { useEffect, useRef, useState } from "preact/hooks";
import { api, must, type Schema, session } from "../../api/client";
import { conversationEdits, editConversation, nameShown, newName } from "../../api/conversations";
import { Empty, Failure, href, Loaded, Loading, navigate, Page, PageHead, type ScreenProps, useAction, useData, useStore } from "../../ui";
import { Composer, type Outgoing } from "./Composer";
import { useHistory } from "./history";
import { Manage } from "./Manage";
import { Setup } from "./Setup";
import { Sleeping } from "./Sleeping";
import { Transcript } from "./Transcript";
import "./chat.css";

export default function Chat({ path: [named] }: ScreenProps) {
  const options = useData(() => must(api.GET("/api/v1/chat-options")), []);
  // A new chat has its name before its first message, so that sending that rebuilds nothing.
  const fresh = useRef("");
  fresh.current = named ? "" : fresh.current || newName();
  const name = named ?? fresh.current;
  if (!options.data) return <Page title="Chat"><Loaded state={options}>{() => null}</Loaded></Page>;
  if (!options.data.default_model && !named && session.value?.admin) return <Setup onDone={options.reload} />;
  return <Conversation key={name} name={name} isNew={!named} options={options.data} />;
}

/** The start of a message's first line, short enough for a label in any script. */
function titleOf(message: string): string {
  const letters = [...(message.trim().split("\n")[0] ?? "").replace(/\p{Cc}/gu, " ")];
  return letters.slice(0, 60).join("") + (letters.length > 60 ? "…" : "");
}

function Conversation({ name, isNew, options }: { name: string; isNew: boolean; options: Schema<"ChatOptions"> }) {
  const { data: history, error, reload, more } = useHistory(name);
  const [sent, setSent] = useState(0);
  const edits = useStore(conversationEdits);
  useEffect(() => {
    if (edits) reload();
  }, [edits]);
  const view = history?.view;
  const title = view?.label || nameShown(name);
  const running = view?.open[0];

  async function send({ key, ...outgoing }: Outgoing): Promise<void> {
    await must(api.POST("/api/v1/runs", { params: { header: { "Idempotency-Key": key } }, body: { conversation: name, ...outgoing } }));
    setSent(sent + 1);
    reload();
    if (!isNew) return;
    navigate(href("chat", name), { replace: true });
    // The message is in. Without its label the conversation only shows its name.
    editConversation(name, { label: titleOf(outgoing.message || (outgoing.attachments[0]?.name ?? "")) }).catch(() => undefined);
  }
  const stop = running && (() => must(api.POST("/api/v1/runs/{id}/cancel", { params: { path: { id: running.id } } })));
  const choose = useAction((model: string) => editConversation(name, { model }));

  return (
    <>
      <PageHead title={title} actions={view?.id && <Manage name={name} title={title} />} />
      {history?.messages.length ? <Transcript key={history.view.id} history={history} more={more} reload={reload} sent={sent} /> : (
        <div class="opening">
          {history || isNew ? (
            <Empty icon="chat" title="What shall we work on?">
              {options.default_model ? "Ask a question or hand over a task. The work goes on if you close this tab, and what needs your leave waits for it." : "No model is set up yet. An admin can add one under New chat."}
            </Empty>
          ) : !error && <Loading />}
        </div>
      )}
      <div class="dock stack tight">
        {error && <Failure error={error} retry={reload} />}
        {view?.id && session.value?.role !== "child" && <Sleeping conversation={name} />}
        <Composer draft={isNew ? "" : name} commands={options.commands} send={send} stop={stop}>
          <select class="model" aria-label="Model" value={view?.model ?? ""} onChange={(event) => choose.run(event.currentTarget.value)}>
            <option value="">{options.default_model || "No model"} (default)</option>
            {[...new Set([...options.models, view?.model ?? ""])].map((model) => model && <option key={model} value={model}>{model}</option>)}
          </select>
        </Composer>
      </div>
    </>
  );
}
