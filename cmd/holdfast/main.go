// Command holdfast is a self-hosted personal AI agent.
package main

import (
	"os"
	"runtime/debug"

	"holdfast/cmd/holdfast/cli"
	"holdfast/cmd/holdfast/demo"
	"holdfast/internal/temporal/embedded"
)

func main() {
	os.Exit(cli.Execute(version(), cli.ServeCommand(serve), demo.Command, cli.RestoreCommand(embedded.PrepareSchemas)))
}

// release is set by the linker, in `make dist` and the image's build.
var release string

// version is the release, or else the module version that Go stamped into the binary.
func version() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "dev"
}
