import type { ScreenProps } from "../../ui";
import { isAdmin, Tabbed } from "../parts";
import { Deliveries } from "./Deliveries";
import { SchedulePage, Schedules } from "./Schedules";
import { Sleeps } from "./Sleeps";
import { WebhookPage, Webhooks } from "./Webhooks";

export default function Automations(props: ScreenProps) {
  const [part, id] = props.path;
  if (part === "schedules" && id) return <SchedulePage key={id} id={id} />;
  if (part === "webhooks" && id && isAdmin()) return <WebhookPage key={id} name={id} />;
  return (
    <Tabbed {...props} screen="automations" title="Automations" parts={[
      { path: "schedules", title: "Schedules", view: Schedules },
      { path: "webhooks", title: "Webhooks", view: Webhooks, shown: isAdmin() },
      { path: "sleeps", title: "Sleeps", view: Sleeps },
      { path: "deliveries", title: "Outgoing", view: Deliveries },
    ]} />
  );
}
