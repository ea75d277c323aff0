import type { ScreenProps } from "../../ui";
import { Tabbed } from "../parts";
import { Accounts } from "./Accounts";
import { Catalogue } from "./Catalogue";
import { ServerPage, Servers } from "./Servers";

export default function Integrations(props: ScreenProps) {
  const [part, name] = props.path;
  if (part === "mcp" && name) return <ServerPage key={name} name={name} />;
  return (
    <Tabbed {...props} screen="integrations" title="Integrations" parts={[
      { path: "catalogue", title: "Catalogue", view: Catalogue },
      { path: "mcp", title: "MCP servers", view: Servers },
      { path: "accounts", title: "Mail and calendar", view: Accounts },
    ]} />
  );
}
