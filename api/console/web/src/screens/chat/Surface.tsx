import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { BarChart, Checkbox, Form, Icon, Markdown, Select, TextField } from "../../ui";

// These are the shapes in which internal/a2ui stores props, once it has checked them.
interface Field {
  id: string;
  label: string;
  type: "text" | "email" | "number" | "select" | "checkbox";
  hint?: string;
  placeholder?: string;
  required?: boolean;
  defaultValue?: string;
  options?: { label: string; value: string }[];
  min?: number;
  max?: number;
  step?: number;
}

interface FormProps {
  title: string;
  submitLabel: string;
  fields: Field[];
}

type Component = { id: string } & (
  | { type: "text"; props: { value: string; tone: string } }
  | { type: "markdown"; props: { value: string } }
  | { type: "list"; props: { ordered: boolean; items: string[] } }
  | { type: "table"; props: { columns: string[]; rows: string[][] } }
  | { type: "chart"; props: { title: string; series: { label: string; value: number }[] } }
  | { type: "form"; props: FormProps }
);

/** Draws an A2UI surface. */
export function Surface({ surface, conversation }: { surface: Schema<"SurfaceView">; conversation: string }) {
  function draw({ id, type, props }: Component) {
    switch (type) {
      case "text": return <p class={`plain text-${props.tone}`}>{props.value}</p>;
      case "markdown": return <Markdown text={props.value} />;
      case "chart": return <BarChart title={props.title} points={props.series} />;
      case "list": {
        const items = props.items.map((item, i) => <li key={i}>{item}</li>);
        return <div class="markdown">{props.ordered ? <ol>{items}</ol> : <ul>{items}</ul>}</div>;
      }
      case "table":
        return (
          <div class="grid" tabIndex={0}>
            <table>
              <thead><tr>{props.columns.map((column, i) => <th key={i}>{column}</th>)}</tr></thead>
              <tbody>{props.rows.map((row, i) => <tr key={i}>{row.map((cell, j) => <td key={j}>{cell}</td>)}</tr>)}</tbody>
            </table>
          </div>
        );
      case "form": {
        const address = { conversation, surface: surface.surface, form: id, revision: surface.revisions[id] ?? "" };
        return surface.answered.includes(id)
          ? <p class="text-success"><Icon name="check" /> {props.title || "Form"}: sent</p>
          : <SurfaceForm key={address.revision} address={address} {...props} />;
      }
    }
  }
  if (surface.components.length === 0) return null;
  return (
    <section class="card stack" aria-label={surface.surface}>
      {(surface.components as Component[]).map((component) => <div key={component.id}>{draw(component)}</div>)}
    </section>
  );
}

function SurfaceForm({ address, title, submitLabel, fields }: FormProps & { address: Omit<Schema<"FormAnswer">, "values"> }) {
  const [typed, setTyped] = useState(fields.map((field) => field.defaultValue ?? ""));
  function submit() {
    const values = fields.map(({ id, type }, i) => [id, type === "checkbox" ? typed[i] === "true" : !typed[i] ? undefined : type === "number" ? Number(typed[i]) : typed[i]]);
    return must(api.POST("/api/v1/form-answers", { body: { ...address, values: Object.fromEntries(values) } }));
  }
  return (
    <Form submit={submitLabel || "Send"} onSubmit={submit}>
      {title && <h2>{title}</h2>}
      {fields.map(({ id, type, label, hint, required, options = [], placeholder, min, max, step }, i) => {
        const shared = { label, hint, required, value: typed[i] ?? "", onChange: (value: string) => setTyped((all) => all.with(i, value)) };
        if (type === "checkbox") return <Checkbox key={id} {...shared} value={shared.value === "true"} onChange={(ticked) => shared.onChange(String(ticked))} />;
        if (type === "select") return <Select key={id} {...shared} options={[{ value: "", label: "Choose…" }, ...options]} />;
        return <TextField key={id} {...shared} {...{ type, placeholder, min, max, step }} />;
      })}
    </Form>
  );
}
