import { useEffect } from "preact/hooks";
import { useData } from "../ui/data";
import { Store, useStore } from "../ui/store";
import { api, must, type Schema } from "./client";

export type Question = Schema<"Inquiry">;

/** What the agents have asked and still wait for, oldest first. Undefined until that is known. */
export const openQuestions = new Store<Question[] | undefined>(undefined);
const answers = new Store(0);

/** Keeps openQuestions current. Only the shell calls it. */
export function useQuestionFeed(): void {
  const { reload } = useData(async () => openQuestions.set((await must(api.GET("/api/v1/questions", { params: { query: { limit: 100 } } }))).items.reverse()), [], {
    live: ({ type, kind }) => type === "run.needs_you" || kind === "notice" || (Boolean(openQuestions.value?.length) && /^(run\.|tool\.result)/.test(type)),
  });
  const answered = useStore(answers);
  useEffect(() => {
    if (answered) reload();
  }, [answered]);
}

export async function answerQuestion(id: string, answer: string): Promise<void> {
  try {
    await must(api.POST("/api/v1/questions/{id}", { params: { path: { id } }, body: { answer } }));
  } finally {
    answers.set(answers.value + 1);
  }
}
