package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/logfile"
	"holdfast/internal/strictyaml"
)

var logNames = []string{"holdfast", "postgres", "temporal", "tunnel", "service"}

// memberLog names the log of one process of a cluster.
var memberLog = regexp.MustCompile(`^(gateway|worker)-[\w.-]+$`)

func logsCommand(g *Globals) *cobra.Command {
	var count int
	var follow bool
	cmd := &cobra.Command{
		Use: "logs [" + strings.Join(logNames, "|") + "]", Short: "Print the end of a log, with or without a gateway",
		Args: asInUse, ValidArgs: logNames,
	}
	cmd.Flags().IntVarP(&count, "lines", "n", 50, "how many lines to print")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing new lines")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := strings.ToLower(append(args, logNames[0])[0])
		if !slices.Contains(logNames, name) && !memberLog.MatchString(name) {
			return fmt.Errorf("there is no such log: %s", strictyaml.Expected(name, logNames))
		}
		if count < 0 {
			return errors.New("--lines takes 0 or more")
		}
		dir, err := g.Home()
		if err != nil {
			return err
		}
		p, path := printTo(cmd.OutOrStdout()), dir.Logs(name+".log")
		err = logfile.Tail(cmd.Context(), path, count, follow, func(line string) error {
			if g.JSON && (!strings.HasPrefix(line, "{") || !json.Valid([]byte(line))) {
				wrapped, _ := json.Marshal(map[string]string{"line": line}) // Text always encodes.
				line = string(wrapped)
			}
			p.line("%s", line)
			return p.err
		})
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("nothing has been logged to %s yet", path)
		}
		return err
	}
	return cmd
}
