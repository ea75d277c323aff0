import { useState } from "preact/hooks";
import { api, must } from "../../api/client";
import { conversationEdits, editConversation } from "../../api/conversations";
import { Button, confirm, Dialog, Form, href, navigate, TextField, toast } from "../../ui";

/** The buttons that rename and delete a conversation. */
export function Manage({ name, title }: { name: string; title: string }) {
  const [label, setLabel] = useState<string>();
  async function rename(): Promise<void> {
    await editConversation(name, { label });
    setLabel(undefined);
  }
  async function remove(): Promise<void> {
    if (!(await confirm({ title: "Delete this conversation?", text: `“${title}” will be stopped and erased for good.`, action: "Delete" }))) return;
    const { busy } = await must(api.DELETE("/api/v1/conversations", { params: { query: { conversation: name } } }));
    conversationEdits.set(conversationEdits.value + 1);
    if (busy) throw new Error("Some of its work is still ending, and is not erased yet. Delete it again in a moment.");
    toast("Deleted");
    navigate(href("chat"));
  }
  return (
    <>
      <Button kind="quiet" icon="edit" label="Rename" onClick={() => setLabel(title)} />
      <Button kind="quiet" icon="trash" label="Delete" onClick={remove} />
      {label !== undefined && (
        <Dialog title="Rename the conversation" onClose={() => setLabel(undefined)}>
          <Form submit="Save" onSubmit={rename}><TextField label="Title" value={label} onChange={setLabel} /></Form>
        </Dialog>
      )}
    </>
  );
}
