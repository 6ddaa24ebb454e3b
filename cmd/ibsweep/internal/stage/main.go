// Command stage writes the generated parts of the packages into a directory:
// man pages, shell completions, and the links of the compatible tools.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/ibsweep/ibsweep/cmd/ibsweep/internal/cli"
	"github.com/ibsweep/ibsweep/cmd/ibsweep/internal/compat"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: stage DIR")
	}
	if err := stage(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func stage(dir string) error {
	man, links := filepath.Join(dir, "man"), filepath.Join(dir, "compat")
	root := cli.NewCommand()
	err := errors.Join(
		os.Mkdir(man, 0o755),
		os.Mkdir(links, 0o755),
		writeManPages(man),
		root.GenBashCompletionFileV2(filepath.Join(dir, "ibsweep.bash"), true),
		root.GenZshCompletionFile(filepath.Join(dir, "ibsweep.zsh")),
		root.GenFishCompletionFile(filepath.Join(dir, "ibsweep.fish"), true),
	)
	for _, tool := range compat.Tools() {
		err = errors.Join(err, os.Symlink("../../../bin/ibsweep", filepath.Join(links, tool)))
	}
	return err
}
