import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { Button } from "./Button";
import { useAction } from "./data";
import { Notice } from "./States";

interface FormProps {
  /** What it throws is shown above the buttons, and what was typed stays. */
  onSubmit(): unknown;
  submit: string;
  /** Further buttons. */
  actions?: ComponentChildren;
  disabled?: boolean;
  children?: ComponentChildren;
}

export function Form({ onSubmit, submit, actions, disabled, children }: FormProps) {
  const action = useAction(onSubmit, { inline: true });
  return (
    <form class="stack" onSubmit={(event) => { event.preventDefault(); void action.run(); }}>
      {children}
      {action.error && <Notice tone="critical">{action.error}</Notice>}
      <div class="row">
        <Button kind="primary" submit busy={action.busy} disabled={disabled}>{submit}</Button>
        {actions}
      </div>
    </form>
  );
}

interface FieldProps<T> {
  label: string;
  hint?: ComponentChildren;
  value: T;
  onChange(value: T): void;
  required?: boolean;
  disabled?: boolean;
}

function Field({ label, hint, children }: { label: string; hint?: ComponentChildren; children(ids: { id: string; "aria-describedby"?: string }): ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface TextProps extends FieldProps<string> {
  placeholder?: string;
  mono?: boolean;
}

interface InputProps extends TextProps {
  type?: "text" | "password" | "email" | "number" | "search" | "url" | "date" | "datetime-local";
  min?: number;
  max?: number;
  step?: number | "any";
  /** Offered while typing; any other text is allowed too. */
  suggestions?: string[];
}

export function TextField({ label, hint, onChange, mono, type = "text", step = "any", suggestions, ...rest }: InputProps) {
  return (
    <Field label={label} hint={hint}>
      {(ids) => (
        <>
          <input {...ids} {...rest} type={type as "text"} step={type === "number" ? step : undefined} class={mono ? "mono" : ""} autocomplete="off"
            autocapitalize={mono ? "off" : undefined} list={suggestions && `${ids.id}-list`} onInput={(event) => onChange(event.currentTarget.value)} />
          {suggestions && <datalist id={`${ids.id}-list`}>{suggestions.map((value) => <option key={value} value={value} />)}</datalist>}
        </>
      )}
    </Field>
  );
}

export function TextArea({ label, hint, onChange, mono, rows = 4, ...rest }: TextProps & { rows?: number }) {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <textarea {...ids} {...rest} rows={rows} class={mono ? "mono" : ""} spellcheck={!mono} onInput={(event) => onChange(event.currentTarget.value)} />}
    </Field>
  );
}

export function Select<T extends string>({ label, hint, onChange, options, ...rest }: FieldProps<T> & { options: readonly (T | { value: T; label: string })[] }) {
  const choices = options.map((option) => (typeof option === "string" ? { value: option, label: option } : option));
  return (
    <Field label={label} hint={hint}>
      {(ids) => (
        <select {...ids} {...rest} onChange={(event) => onChange(event.currentTarget.value as T)}>
          {choices.map((choice) => <option key={choice.value} value={choice.value}>{choice.label}</option>)}
        </select>
      )}
    </Field>
  );
}

export function Checkbox({ label, hint, value, onChange, ...rest }: FieldProps<boolean>) {
  return (
    <label class="checkbox">
      <input {...rest} type="checkbox" checked={value} onChange={(event) => onChange(event.currentTarget.checked)} />
      <span>{label}{hint && <small>{hint}</small>}</span>
    </label>
  );
}
