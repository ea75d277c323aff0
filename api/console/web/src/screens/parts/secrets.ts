import { api, must } from "../../api/client";

/** The route's parameters for SCOPE/KEY. */
export function secretParams(ref: string) {
  const cut = ref.indexOf("/");
  return { path: { scope: ref.slice(0, cut), key: ref.slice(cut + 1) } };
}

export function storeSecret(ref: string, value: string): Promise<unknown> {
  // The document leaves this body untyped, so that no validation error can quote it.
  return must(api.PUT("/api/v1/vault/{scope}/{key}", { params: secretParams(ref), body: { value } as never }));
}
