import type { ScreenProps } from "../../ui";
import { isAdmin, Tabbed } from "../parts";
import { Devices, Tokens } from "./Devices";
import { Profile, UserPage, Users } from "./Users";

export default function People(props: ScreenProps) {
  const [part, id] = props.path;
  if (part === "users" && id && isAdmin()) return <UserPage key={id} id={id} />;
  return (
    <Tabbed {...props} screen="people" title="People and devices" parts={[
      { path: "users", title: "Users", view: Users, shown: isAdmin() },
      { path: "me", title: "You", view: Profile },
      { path: "devices", title: "Devices", view: Devices },
      { path: "tokens", title: "Tokens", view: Tokens },
    ]} />
  );
}
