package daemon

import (
	"context"
	"fmt"

	"holdfast/internal/domain"
	"holdfast/internal/home"
)

// perform holds a request to the settings as they are now, whatever the gateway believes.
func perform(ctx context.Context, dir home.Dir, request domain.NodeRequest) domain.NodeResult {
	allowed, err := readSettings(dir)
	if err != nil {
		return notRun("the node's %s has a mistake, which its log names", SettingsFile)
	}
	for _, c := range allowed.Commands {
		switch {
		case request.Verb != domain.NodeRun || fingerprint(c) != request.Hash:
		case len(request.Args) > 0 && !c.Arguments:
			return notRun("the command %s takes no arguments", c.Name)
		default:
			return c.run(ctx, request.Args)
		}
	}
	for _, f := range allowed.Folders {
		if fingerprint(f) == request.Hash && (request.Verb == domain.NodeRead || request.Verb == domain.NodeWrite && f.Write) {
			return f.use(request)
		}
	}
	return notRun("the node's settings do not allow this, or have changed since the call was checked")
}

func notRun(format string, args ...any) domain.NodeResult {
	return domain.NodeResult{IsError: true, Text: "Not run: " + fmt.Sprintf(format, args...) + "."}
}
