import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./Button";
import { Store, useStore } from "./store";

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, onClose, wide, children }: { title: string; onClose(): void; wide?: boolean; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("input, textarea, select")?.focus();
    return () => setTimeout(() => opener instanceof HTMLElement && document.activeElement === document.body && opener.focus());
  }, []);
  return (
    <dialog ref={dialog} class={wide ? "wide" : ""} aria-labelledby={id} onClose={onClose}>
      <div class="row spread">
        <h2 id={id}>{title}</h2>
        <Button kind="quiet" icon="close" label="Close" onClick={onClose} />
      </div>
      <div class="stack">{children}</div>
    </dialog>
  );
}

interface Question {
  title: string;
  text: string;
  /** The label of the button that goes ahead, such as "Delete". */
  action: string;
}

const asked = new Store<(Question & { answer(yes: boolean): void }) | null>(null);

/** Asks before something that cannot be undone. */
export function confirm(question: Question): Promise<boolean> {
  return new Promise((answer) => asked.set({ ...question, answer }));
}

export function Confirmation() {
  const question = useStore(asked);
  if (!question) return null;
  const answer = (yes: boolean) => () => {
    asked.set(null);
    question.answer(yes);
  };
  return (
    <Dialog title={question.title} onClose={answer(false)}>
      <p>{question.text}</p>
      <div class="row end">
        <Button onClick={answer(false)}>Cancel</Button>
        <Button kind="danger" onClick={answer(true)}>{question.action}</Button>
      </div>
    </Dialog>
  );
}
