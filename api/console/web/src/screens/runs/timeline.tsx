import { api, must } from "../../api/client";
import { Exact, Fold, useData } from "../../ui";

export function useTimeline(id: string) {
  return useData(() => must(api.GET("/api/v1/runs/{id}/timeline", { params: { path: { id } } })), [id], { live: (activity) => activity.run_id === id });
}

export function StepText({ text }: { text: string }) {
  const whole = <p class="step-text"><Exact text={text.trimEnd()} /></p>;
  return text.length < 400 && text.split("\n").length < 7 ? whole : <Fold summary={<span class="clip">{text.slice(0, 160)}</span>}>{whole}</Fold>;
}
