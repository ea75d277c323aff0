import { api, must } from "../../api/client";
import { Select, usePaged } from "../../ui";

/** Chooses a user. With `value` empty, a form cannot be sent until one is chosen. */
export function UserSelect(props: { label: string; hint?: string; value: string; onChange(user: string): void }) {
  const users = usePaged(() => must(api.GET("/api/v1/users", { params: { query: { limit: 200 } } })), []);
  const options = users.data?.map(({ id, name }) => ({ value: id, label: name ? `${name} (${id})` : id })) ?? [];
  return <Select {...props} required hint={users.error ?? props.hint} options={[{ value: "", label: "Choose…" }, ...options]} />;
}
