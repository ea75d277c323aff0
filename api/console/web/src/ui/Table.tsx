import { type ComponentChildren, Fragment } from "preact";
import { Empty } from "./States";

export interface Column<Row> {
  /** Leave it empty for a column of buttons. */
  title: string;
  cell(row: Row): ComponentChildren;
  align?: "end";
}

interface TableProps<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  rowKey(row: Row): string | number;
  /** Shown instead when there are no rows: an Empty, or its title. */
  empty: ComponentChildren;
}

/** On a phone each row becomes a block, headed by its first cell. */
export function Table<Row>({ label, rows, columns, rowKey, empty }: TableProps<Row>) {
  if (rows.length === 0) return typeof empty === "string" ? <Empty title={empty} /> : <>{empty}</>;
  return (
    <div class="table">
      <table aria-label={label}>
        <thead>
          <tr>{columns.map((column, i) => <th key={i} class={column.align}>{column.title || <span class="unseen">Actions</span>}</th>)}</tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {columns.map((column, i) => <td key={i} class={column.title ? column.align : "end"} data-title={column.title || undefined}>{column.cell(row)}</td>)}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Names and their values. Those with no value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  const known = Object.entries(facts).filter(([, value]) => value || value === 0);
  return <dl class="facts">{known.map(([name, value]) => <Fragment key={name}><dt>{name}</dt><dd>{value}</dd></Fragment>)}</dl>;
}
