import { api, must } from "../../api/client";
import { Loaded, Page, Table, Time, useData } from "../../ui";

export default function Chat() {
  const list = useData(() => must(api.GET("/api/v1/conversations")), [], { live: true });
  return (
    <Page title="Conversations">
      <Loaded state={list}>
        {({ items }) => (
          <Table label="Conversations" rows={items} rowKey={(row) => row.id} empty="No conversations yet."
            columns={[{ title: "Name", cell: (row) => row.name }, { title: "Last used", cell: (row) => <Time at={row.updated_at} /> }]} />
        )}
      </Loaded>
    </Page>
  );
}
