// Command ibsweep finds the faulty cables of an InfiniBand fabric.
package main

import (
	"os"

	"github.com/ibsweep/ibsweep/cmd/ibsweep/internal/cli"
)

func main() { os.Exit(cli.Main()) }
