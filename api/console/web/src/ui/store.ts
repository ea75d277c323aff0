import { useLayoutEffect, useState } from "preact/hooks";

/** A value that components anywhere can watch with useStore. */
export class Store<T> {
  readonly watchers = new Set<() => void>();
  constructor(public value: T) {}

  set(value: T): void {
    if (value === this.value) return;
    this.value = value;
    this.watchers.forEach((watcher) => watcher());
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, redraw] = useState({});
  const shown = store.value;
  useLayoutEffect(() => {
    const watcher = () => redraw({});
    store.watchers.add(watcher);
    if (store.value !== shown) watcher();
    return () => store.watchers.delete(watcher);
  }, [store]);
  return shown;
}
