import type { ComponentChildren } from "preact";
import { useAction } from "./data";
import { Icon, type IconName } from "./Icon";
import { toast } from "./Toast";

interface ButtonProps {
  kind?: "primary" | "danger" | "quiet";
  icon?: IconName;
  /** Names a button that shows only an icon. */
  label?: string;
  /** While a returned promise is pending the button is busy, and its failure goes to a toast. */
  onClick?: () => unknown;
  submit?: boolean;
  busy?: boolean;
  disabled?: boolean;
  children?: ComponentChildren;
}

export function Button({ kind, icon, label, onClick, submit, busy, disabled, children }: ButtonProps) {
  const action = useAction(() => onClick?.());
  // The second half of a double click must not agree to whatever has taken the first one's place.
  return (
    <button type={submit ? "submit" : "button"} class={`button ${kind ?? ""} ${children ? "" : "square"}`} aria-label={label} title={label}
      aria-busy={busy || action.busy} disabled={disabled} onClick={(event) => (kind !== "primary" || event.detail < 2) && action.run()}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }) {
  async function copy(): Promise<void> {
    if (!isSecureContext) throw new Error("The browser copies only over HTTPS or on localhost. Select the text instead.");
    await navigator.clipboard.writeText(text);
    toast("Copied");
  }
  return <Button kind="quiet" icon="copy" label={label} onClick={copy} />;
}
