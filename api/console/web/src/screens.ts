import type { ComponentType } from "preact";
import type { IconName } from "./ui/Icon";
import type { ScreenProps } from "./ui/route";

export interface Screen {
  /** The first part of the address: "runs" is at #/runs and everything below it. */
  path: string;
  title: string;
  icon: IconName;
  /** Who sees it, as in the API's x-access. The default is everyone. */
  access?: "adults" | "admins";
  /** Screens with a group are listed under that heading, which starts folded. */
  group?: string;
  load: () => Promise<{ default: ComponentType<ScreenProps> }>;
}

/** Every screen, in the order of the navigation. The first is the home. */
export const screens: Screen[] = [
  { path: "chat", title: "New chat", icon: "chat", load: () => import("./screens/chat/Chat") },
  { path: "approvals", title: "Approvals", icon: "shield", load: () => import("./screens/approvals/Approvals") },
  { path: "runs", title: "Runs", icon: "list", load: () => import("./screens/runs/Runs") },
  { path: "automations", title: "Automations", icon: "bolt", access: "adults", load: () => import("./screens/automations/Automations") },
  { path: "teams", title: "Spaces and agents", icon: "users", load: () => import("./screens/teams/Teams") },
  { path: "channels", title: "Channels", icon: "chat", access: "admins", group: "Settings", load: () => import("./screens/connections/Channels") },
  { path: "integrations", title: "Integrations", icon: "plug", access: "admins", group: "Settings", load: () => import("./screens/connections/Integrations") },
  { path: "memory", title: "Memory", icon: "book", group: "Settings", load: () => import("./screens/memory/Memory") },
  { path: "rules", title: "Rules and grants", icon: "shield", group: "Settings", load: () => import("./screens/settings/Rules") },
  { path: "skills", title: "Skills and folders", icon: "tool", access: "adults", group: "Settings", load: () => import("./screens/settings/Skills") },
  { path: "vault", title: "Vault", icon: "key", access: "adults", group: "Settings", load: () => import("./screens/settings/Vault") },
  { path: "people", title: "People and devices", icon: "users", group: "Settings", load: () => import("./screens/settings/People") },
  { path: "nodes", title: "Nodes", icon: "machine", access: "admins", group: "Settings", load: () => import("./screens/settings/Nodes") },
  { path: "usage", title: "Usage", icon: "chart", group: "Settings", load: () => import("./screens/settings/Usage") },
  { path: "health", title: "Health", icon: "pulse", access: "admins", group: "Settings", load: () => import("./screens/settings/Health") },
  { path: "import", title: "Import", icon: "folder", access: "admins", group: "Settings", load: () => import("./screens/settings/Import") },
  { path: "config", title: "Config", icon: "settings", access: "admins", group: "Settings", load: () => import("./screens/settings/Config") },
];
