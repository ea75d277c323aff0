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
  { path: "chat", title: "New chat", icon: "edit", load: () => import("./screens/chat/Chat") },
  { path: "approvals", title: "Approvals", icon: "shield", load: () => import("./screens/approvals/Approvals") },
];
