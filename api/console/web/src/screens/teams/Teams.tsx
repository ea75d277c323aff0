import type { ScreenProps } from "../../ui";
import { isAdmin, isAdult, Tabbed } from "../parts";
import { AgentPage } from "./AgentPage";
import { Agents } from "./Agents";
import { SpacePage } from "./SpacePage";
import { Spaces } from "./Spaces";

export default function Teams(props: ScreenProps) {
  const [part, id, file] = props.path;
  if (part === "spaces" && id) return <SpacePage key={id} id={id} />;
  if (part === "agents" && id && isAdmin()) return <AgentPage key={id} id={id} name={file} />;
  return (
    <Tabbed {...props} screen="teams" title="Spaces and agents" parts={[
      { path: "spaces", title: "Spaces", view: Spaces, shown: isAdult() },
      { path: "agents", title: "Agents", view: Agents },
    ]} />
  );
}
