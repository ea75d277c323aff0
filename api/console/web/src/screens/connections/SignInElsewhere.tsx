import { useState } from "preact/hooks";
import { Code, Form, Icon, TextField } from "../../ui";

/** A link to an address that another service chose. One that is not a web page stays text. */
export function Outward({ url, children }: { url: string; children: string }) {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) return <code>{url}</code>;
  return <a href={url} target="_blank" rel="noopener noreferrer">{children} at {new URL(url).host} <Icon name="external" /></a>;
}

/** The user's half of an OAuth sign-in: with a `code` they type that there, and otherwise bring an address back. */
export function SignInElsewhere({ url, code, finish }: { url: string; code?: string; finish(redirect?: string): Promise<void> }) {
  const [redirect, setRedirect] = useState("");
  return (
    <Form submit="Finish signing in" onSubmit={() => finish(code ? undefined : redirect.trim())}>
      <p><Outward url={url}>Sign in</Outward>{code ? ", and enter this code there." : ", and approve."}</p>
      {code ? <Code value={code} /> : (
        <TextField label="The address that you ended up at" required mono hint="That page does not load, which is expected. Copy its address from the browser." value={redirect} onChange={setRedirect} />
      )}
    </Form>
  );
}
