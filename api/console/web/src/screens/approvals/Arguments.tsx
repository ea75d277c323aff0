import { Code, Exact, Facts } from "../../ui";

function show(value: unknown) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > 100 || text.includes("\n") ? <Code value={value} /> : <code class="plain"><Exact text={text || '""'} /></code>;
}

/** A call's arguments, with nothing hidden but the names in `except`. */
export function Arguments({ value, except = [] }: { value: unknown; except?: string[] }) {
  const shown = Object.entries(value ?? {}).filter(([name]) => !except.includes(name));
  return shown.length > 0 ? <Facts facts={Object.fromEntries(shown.map(([name, argument]) => [name, show(argument)]))} /> : null;
}
