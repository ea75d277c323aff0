import { api, must } from "../../api/client";
import { Fold, href, Page } from "../../ui";
import { FileEditor } from "../parts";

export default function Config() {
  return (
    <Page title="Config" lead={<>The file is checked before it is saved. Each <code>hidden-secret</code> stands for a secret, which is kept unless you type over it.</>}>
      <Fold summary="When a change takes effect">
        <p>
          At once, except for <code>log_level</code>, <code>database</code>, <code>temporal</code>, <code>journal</code>, <code>memory.search</code> and the
          gateway's port, address, sign-in and TLS, which need a restart. A <code>HOLDFAST_</code> variable outranks the file. <a href={href("health")}>Health</a> lists
          what is valid but cannot work.
        </p>
      </Fold>
      <FileEditor name="The config file" numbered load={() => must(api.GET("/api/v1/config/file"))} save={(body) => must(api.PUT("/api/v1/config/file", { body }))} />
    </Page>
  );
}
