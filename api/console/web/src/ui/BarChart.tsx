interface BarChartProps {
  title: string;
  points: { label: string; value: number }[];
  format?: (value: number) => string;
}

/** Labelled bars that lie on their side, which fits any width and reads aloud as a list. */
export function BarChart({ title, points, format = (value) => value.toLocaleString() }: BarChartProps) {
  const low = Math.min(0, ...points.map((point) => point.value));
  const range = Math.max(0, ...points.map((point) => point.value)) - low || 1;
  const percent = (size: number) => `${(100 * size) / range}%`;
  return (
    <figure class="bars">
      {title && <figcaption>{title}</figcaption>}
      <ul>
        {points.map(({ label, value }, i) => (
          <li key={i}>
            <span>{label}</span>
            <span><i style={{ width: percent(Math.abs(value)), marginLeft: percent(Math.min(0, value) - low) }} /></span>
            <span>{format(value)}</span>
          </li>
        ))}
      </ul>
    </figure>
  );
}
