package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/ibsweep/ibsweep/cmd/ibsweep/internal/cli"
)

// The pages are made from Markdown, which would take a wildcard for emphasis.
var plain = strings.NewReplacer("*", `\*`, "[", `\[`, "_", `\_`, "<", `\<`)

func writeManPages(dir string) error {
	root := cli.NewCommand()
	root.DisableAutoGenTag = true
	for _, cmd := range append(root.Commands(), root) {
		describeFlags(cmd)
	}
	return doc.GenManTree(root, &doc.GenManHeader{Section: "8", Source: "ibsweep", Manual: "InfiniBand diagnostics"}, dir)
}

// describeFlags moves cmd's flags into its description. Cobra would print each
// with its default in place of its argument's name.
func describeFlags(cmd *cobra.Command) {
	cmd.InitDefaultHelpFlag()
	cmd.Use += " [flags]"
	cmd.Long = plain.Replace(cmd.Long) + "\n\n# OPTIONS\n"
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			cmd.Long += describeFlag(f)
		}
		f.Hidden = true
	})
}

func describeFlag(f *pflag.Flag) string {
	argument, usage := pflag.UnquoteUsage(f)
	head := "**--" + f.Name + "**"
	if f.Shorthand != "" {
		head = "**-" + f.Shorthand + "**, " + head
	}
	if argument != "" {
		head += " *" + plain.Replace(argument) + "*"
	}
	switch f.DefValue {
	case "", "0", "false", "[]":
	default:
		usage += " (default " + f.DefValue + ")"
	}
	return fmt.Sprintf("%s\n\t%s\n\n", head, plain.Replace(usage))
}
