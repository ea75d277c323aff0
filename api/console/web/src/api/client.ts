import createClient from "openapi-fetch";
import { Store } from "../ui/store";
import { consoleHeader } from "./key";
import type { components, paths } from "./schema";

/** A type of the OpenAPI document, such as Schema<"Run">. */
export type Schema<Name extends keyof components["schemas"]> = components["schemas"][Name];

/** Who is signed in: undefined until that is known, and null for nobody. */
export const session = new Store<Schema<"Principal"> | null | undefined>(undefined);

/** A failed request, with a message fit for a person. Status 0 means that no answer came. */
export class ApiError extends Error {
  constructor(readonly status: number, message: string) {
    super(message);
  }
}

export const api = createClient<paths>();
// Another tab may sign in anew at any time, so the key is read for each request.
api.use({ onRequest: ({ request }) => Object.entries(consoleHeader()).forEach(([name, value]) => request.headers.set(name, value)) });

interface Problem {
  detail?: string;
  errors?: { location?: string; message?: string }[];
}

export function errorOf(status: number, body: unknown): ApiError {
  const { detail, errors } = (body ?? {}) as Problem;
  const causes = (errors ?? []).map((cause) => [cause.location?.replace(/^body\.?/, ""), cause.message].filter(Boolean).join(": "));
  return new ApiError(status, [detail ?? `The gateway answered ${status}.`, ...causes].join("\n"));
}

/** Unwraps a call of `api`: it gives the body, or throws an ApiError. */
export async function must<T>(call: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await call.catch(() => {
    throw new ApiError(0, "The gateway is not answering. Check that Holdfast is running.");
  });
  if (response.status === 401) session.set(null);
  if (!response.ok) throw errorOf(response.status, error);
  return data as T;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
