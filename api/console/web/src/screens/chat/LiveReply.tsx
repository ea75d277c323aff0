import { useEffect, useState } from "preact/hooks";
import { follow, type StreamEvent } from "../../api/stream";
import { Markdown, Store, useStore } from "../../ui";

const visible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));

interface Streamed {
  /** The text of each model step, by its number. */
  texts: Record<number, string>;
  /** The last step whose reply is committed. */
  replied: number;
  status: string;
}

interface StepData {
  step: number;
  message: { parts: { kind: string; text?: string }[] | null };
}

const start: Streamed = { texts: {}, replied: 0, status: "Working" };

function advance(now: Streamed, { name, data }: StreamEvent): Streamed {
  const withText = (step: number, text: string, status: string) => ({ ...now, texts: { ...now.texts, [step]: text }, status });
  if (name === "delta") {
    const { step, offset, text } = JSON.parse(data) as { step: number; offset: number; text: string };
    // Each connection and each attempt starts at offset 0, and then leaves no gaps.
    return withText(step, (offset ? (now.texts[step] ?? "") : "") + text, text ? "Writing" : "Thinking");
  }
  const { type, data: content } = JSON.parse(data) as { type: string; data: StepData };
  if (type === "model.retry") return withText(content.step, "", "Trying the model again");
  if (type !== "model.reply") return now;
  const whole = (content.message.parts ?? []).map((part) => (part.kind === "text" ? (part.text ?? "") : "")).join("");
  return { ...withText(content.step, whole, "Working"), replied: content.step };
}

interface LiveProps {
  run: string;
  /** How many of the run's model steps the transcript shows, if its start is loaded. */
  shown?: number;
  waiting: boolean;
  onEnd(): void;
}

/** The part of a reply that the transcript does not hold yet. */
export function LiveReply({ run, shown, waiting, onEnd }: LiveProps) {
  const [{ texts, replied, status }, update] = useState(start);
  // A hidden tab gives its connection back, since a browser allows a host only six.
  const watched = useStore(visible) && !waiting;
  useEffect(() => {
    const stop = new AbortController();
    if (watched) void follow(`/api/v1/runs/${run}/events`, stop.signal, { event: (event) => update((now) => advance(now, event)), ended: onEnd });
    return () => stop.abort();
  }, [run, watched]);
  return (
    <>
      {Object.entries(texts).map(([step, text]) => Number(step) > (shown ?? replied) && text && <Markdown key={step} text={text} />)}
      {!waiting && <p class="working" role="status">{status}</p>}
    </>
  );
}
