import type { ScreenProps } from "../../ui";
import { isAdult, Tabbed } from "../parts";
import { Agents } from "./Agents";
import { SpacePage } from "./SpacePage";
import { Spaces } from "./Spaces";

export default function Teams(props: ScreenProps) {
  const [part, id] = props.path;
  if (part === "spaces" && id) return <SpacePage key={id} id={id} />;
  return (
    <Tabbed {...props} screen="teams" title="Spaces and agents" parts={[
      { path: "spaces", title: "Spaces", view: Spaces, shown: isAdult() },
      { path: "agents", title: "Agents", view: Agents },
    ]} />
  );
}
