import { useLayoutEffect, useRef } from "preact/hooks";
import { Store, useStore } from "./store";

const shown = new Store<{ text: string; tone: string }[]>([]);

export function toast(text: string, tone: "success" | "critical" = "success"): void {
  const added = { text, tone };
  // Only failures pile up, since a stack covers the top of a phone's page.
  shown.set([...shown.value.filter((other) => other.tone === "critical" && other.text !== text).slice(-2), added]);
  setTimeout(() => shown.set(shown.value.filter((other) => other !== added)), tone === "critical" ? 9000 : 3000);
}

export function Toasts() {
  const toasts = useStore(shown);
  const box = useRef<HTMLDivElement>(null);
  // Showing a popover again lifts it above a dialog that has opened since.
  useLayoutEffect(() => {
    box.current?.togglePopover(false);
    box.current?.togglePopover(true);
  }, [toasts]);
  return (
    <div class="toasts" role="status" popover="manual" ref={box}>
      {toasts.map((item) => <p key={item} class={`toast ${item.tone}`}>{item.text}</p>)}
    </div>
  );
}
