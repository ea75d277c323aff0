package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func devicesCommand(g *Globals) *cobra.Command {
	var paging client.Paging
	list := &cobra.Command{
		Use: "list", Short: "List devices that wait for approval, then paired ones", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.Device], error) {
			return gateway.Devices(ctx, paging)
		}, printDevices),
	}
	pagingFlags(list, &paging)

	var access client.Access
	approve := &cobra.Command{
		Use: "approve REQUEST", Short: "Pair the device that made a request", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Device, error) {
			return gateway.ApproveDevice(ctx, args[0], access)
		}, func(p *printer, device domain.Device) {
			p.line("Paired %s as %s, with the scopes %s. It can connect now.", deviceName(device), device.User, scopeList(device.Scopes))
		}),
	}
	accessFlags(approve, &access, "those it asked for")

	reject := &cobra.Command{
		Use: "reject REQUEST", Short: "Refuse a request", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Device, error) {
			return gateway.RejectDevice(ctx, args[0])
		}, func(p *printer, device domain.Device) { p.line("Rejected %s.", deviceName(device)) }),
	}
	rename := &cobra.Command{
		Use: "rename DEVICE NAME", Short: "Change the name by which a device is listed", Args: asInUse,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Device, error) {
			return gateway.RenameDevice(ctx, args[0], args[1])
		}, func(p *printer, device domain.Device) { p.line("Renamed it to %s.", deviceName(device)) }),
	}
	remove := &cobra.Command{
		Use: "remove DEVICE", Short: "Forget a device and end its connections", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Device, error) {
			return gateway.RemoveDevice(ctx, args[0])
		}, func(p *printer, device domain.Device) { p.line("Removed %s.", deviceName(device)) }),
	}
	return group("devices", "Approve, list and remove paired devices", list, approve, reject, rename, remove)
}

func deviceName(device domain.Device) string {
	return oneLine(cmp.Or(device.Name, device.ClientID, "a device"), 40)
}

func printDevices(p *printer, list client.List[domain.Device]) {
	if len(list.Items) == 0 {
		p.line("No device is paired or waiting. Devices can ask when gateway.auth.mode is device-token.")
		return
	}
	rows := [][]string{{"DEVICE", "REQUEST", "USER", "SCOPES", "FROM", "SINCE", "NAME"}}
	for _, device := range list.Items {
		rows = append(rows, []string{
			device.ID[:min(16, len(device.ID))], cmp.Or(device.Request, "paired"), cmp.Or(device.User, "-"),
			scopeList(device.Scopes), device.Address, localTime(device.Since), deviceName(device),
		})
	}
	p.table(rows)
	p.more(list.Next)
}
