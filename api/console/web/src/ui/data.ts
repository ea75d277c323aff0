import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { type Activity, useLive } from "../api/live";
import { sleep } from "../api/stream";
import { toast } from "./Toast";

export interface Data<T> {
  /** Undefined until the first load for these deps succeeds. A reload keeps the old value meanwhile. */
  data?: T;
  error?: string;
  reload(): void;
}

export interface DataOptions {
  /** Reload after each step of a run, or after those that the function picks. */
  live?: boolean | ((activity: Activity) => boolean);
}

/** Returns a pause that grows with its use of late: a lone change shows at once, and a busy run cannot spend the rate limit. */
function pacer(): () => Promise<void> {
  let recent: number[] = [];
  return () => {
    recent = [...recent.filter((at) => Date.now() - at < 5000), Date.now()];
    return sleep(Math.min(15 * recent.length ** 2, 800));
  };
}

/** Loads now and whenever `deps` change. One load runs at a time, so answers never arrive out of order. */
export function useData<T>(load: () => Promise<T>, deps: unknown[], { live }: DataOptions = {}): Data<T> {
  const [, redraw] = useState({});
  const latest = useRef(load);
  latest.current = load;
  const state = useMemo(() => {
    const pause = pacer();
    let busy = false;
    let wanted = false;
    const self: Data<T> & { gone?: boolean } = {
      async reload() {
        wanted = true;
        if (busy) return;
        for (busy = true; wanted && !self.gone; await pause()) {
          wanted = false;
          try {
            self.data = await latest.current();
            self.error = undefined;
          } catch (error) {
            self.error = messageOf(error);
          }
          redraw({});
        }
        busy = false;
      },
    };
    return self;
  }, deps);
  useEffect(() => {
    state.reload();
    return () => (state.gone = true);
  }, [state]);
  useLive((activity) => {
    if (activity ? live === true || (live && live(activity)) : live || state.error) state.reload();
  });
  return state;
}

export interface Paged<T> extends Data<T[]> {
  /** Set while there is another page. */
  more?: () => void;
}

/** useData for a list of the API. A reload reads as many pages as are shown. */
export function usePaged<T>(load: (cursor?: string) => Promise<{ items: T[]; next: string | null }>, deps: unknown[], options?: DataOptions): Paged<T> {
  const shown = useMemo(() => ({ pages: 1 }), deps);
  const { data, error, reload } = useData(async () => {
    let { items, next } = await load();
    for (let page = 1; page < shown.pages && next; page++) {
      const following = await load(next);
      [items, next] = [[...items, ...following.items], following.next];
    }
    return { items, next };
  }, deps, options);
  const more = () => {
    shown.pages++;
    reload();
  };
  return { data: data?.items, error, reload, more: data?.next ? more : undefined };
}

export interface Action<Args extends unknown[]> {
  run(...args: Args): Promise<void>;
  busy: boolean;
  error?: string;
}

/** Runs `act`, never twice at once. A failure goes to a toast, or with `inline` only to `error`. */
export function useAction<Args extends unknown[]>(act: (...args: Args) => unknown, { inline = false } = {}): Action<Args> {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const running = useRef(false);
  async function run(...args: Args): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await act(...args);
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: messageOf(error) });
      if (!inline) toast(messageOf(error), "critical");
    }
    running.current = false;
  }
  return { ...state, run };
}
