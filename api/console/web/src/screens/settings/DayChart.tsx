import { useState } from "preact/hooks";

interface DayChartProps {
  title: string;
  /** The first and the last day, as 2026-01-31. A day with no value is drawn as zero. */
  from: string;
  to: string;
  values: Map<string, number>;
  format(value: number): string;
}

const dayMs = 86_400_000;
const nameOf = (day: string) => new Date(day).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

/** The first of 1, 2, 4, 6, 8 and 10 times a power of ten that holds the value, so that its half is round too. */
function ceiling(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * ([1, 2, 4, 6, 8].find((factor) => factor * power >= value) ?? 10);
}

/** Only the bars stretch with the page, so the labels stay legible on a phone. */
export function DayChart({ title, from, to, values, format }: DayChartProps) {
  const days = Array.from({ length: (Date.parse(to) - Date.parse(from)) / dayMs + 1 }, (_, i) => new Date(Date.parse(from) + i * dayMs).toISOString().slice(0, 10));
  const [pointed, point] = useState<string>();
  const most = Math.max(...values.values());
  const top = ceiling(most);
  const shown = pointed && days.includes(pointed) ? pointed : to;
  return (
    <figure class="day-chart">
      <figcaption><span class="muted">{nameOf(shown)}</span> <strong>{format(values.get(shown) ?? 0)}</strong></figcaption>
      <div class="day-chart-scale" aria-hidden="true">{[top, top / 2, 0].map((mark) => <small key={mark}>{format(mark)}</small>)}</div>
      <svg viewBox={`0 0 ${days.length} 100`} preserveAspectRatio="none" role="img" aria-label={`${title}. The highest is ${format(most)}.`} onMouseLeave={() => point(undefined)}>
        {[0, 50, 100].map((y) => <line key={y} x2={days.length} y1={y} y2={y} />)}
        {days.map((day, x) => {
          const height = (100 * (values.get(day) ?? 0)) / top;
          return (
            <g key={day} class={day === shown ? "pointed" : ""} onPointerEnter={() => point(day)}>
              <rect x={x} width="1" height="100" fill="transparent" />
              <rect class="day" x={x + 0.15} y={100 - height} width="0.7" height={height} />
            </g>
          );
        })}
      </svg>
      <div class="row spread"><small>{nameOf(from)}</small><small>{nameOf(to)}</small></div>
    </figure>
  );
}
