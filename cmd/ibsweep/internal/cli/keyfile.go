package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/wire/keys"
)

// inputFlags name files whose readers may quote them, in an error or as a node's name.
var inputFlags = []string{"thresholds", "node-name-map", "expect", "baseline", "sim", "web.config.file"}

// refuseKeyFiles keeps a key file that was given in the wrong place from being read.
func refuseKeyFiles(cmd *cobra.Command, args []string) error {
	var paths []string
	if cmd.Name() == "report" || cmd.Name() == "thresholds" {
		paths = slices.Clone(args[:min(len(args), 1)])
	}
	for _, name := range inputFlags {
		if !cmd.Flags().Changed(name) {
			continue
		}
		if list, ok := cmd.Flag(name).Value.(pflag.SliceValue); ok {
			paths = append(paths, list.GetSlice()...)
		} else {
			paths = append(paths, cmd.Flag(name).Value.String())
		}
	}
	return cmp.Or(lists.Map(paths, refuseKeyFile)...)
}

// refuseKeyFile looks only into a regular file, since a pipe can be read but once.
// Why a file cannot be read is for its own reader to say.
func refuseKeyFile(path string) error {
	const enough = 4 << 10
	var head []byte
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if file, err := os.Open(path); err == nil {
			defer file.Close()
			head, _ = io.ReadAll(io.LimitReader(file, enough))
		}
	}
	if keys.Resembles(head) {
		return fmt.Errorf("%s looks like a key file, and was not read; keys go with --m-key-file or --vs-key-file", path)
	}
	return nil
}
