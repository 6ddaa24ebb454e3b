package cli

import (
	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/internal/pcap"
	"github.com/ibsweep/ibsweep/mad"
)

// A traceFlag is --trace. All the ports that a command opens share its file.
type traceFlag struct {
	path string
	file *pcap.File
}

func (f *traceFlag) Type() string          { return "FILE" }
func (f *traceFlag) String() string        { return f.path }
func (f *traceFlag) Set(path string) error { f.path = path; return nil }

func (f *traceFlag) create() (err error) {
	if f.path != "" && f.file == nil {
		f.file, err = pcap.Create(f.path)
	}
	return err
}

func (f *traceFlag) wrap(t mad.Transport) mad.Transport {
	if f.file == nil {
		return t
	}
	return f.file.Wrap(t)
}

// closeTrace finishes the trace of a command that has ended, however it did.
func closeTrace(cmd *cobra.Command) error {
	if flag := cmd.Flags().Lookup("trace"); flag != nil {
		if file := flag.Value.(*traceFlag).file; file != nil {
			return file.Close()
		}
	}
	return nil
}
