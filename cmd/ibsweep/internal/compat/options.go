package compat

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// parse reads the command line as getopt_long does.
func (s *invocation) parse(args []string) error {
	version := s.flags.BoolP("version", "V", false, "say whose tool this is")
	s.flags.BoolP("verbose", "v", false, "accepted, and without effect")
	// An abbreviation means what it means upstream, so the flags that ibsweep
	// lacks count too: perfquery's --r is not --reset_after_read.
	names := append(strings.Fields(s.tool.lacks), "help")
	s.flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	slices.Sort(names)
	s.flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if meant := meanings(name, names); len(meant) == 1 {
			name = meant[0]
		}
		return pflag.NormalizedName(name)
	})
	s.flags.SetOutput(io.Discard)
	s.markSwitches(noValue)
	err := s.flags.ParseAll(args, s.setFlag)
	var unknown *pflag.NotExistError
	switch {
	case *version:
		fmt.Fprintf(s.env.Stderr, "%s BUILD VERSION: 44.0, as ibsweep provides it\n", s.name)
		return failure{}
	case err == nil:
		return nil
	case errors.Is(err, pflag.ErrHelp):
		return s.usage()
	case !errors.As(err, &unknown):
	case unknown.GetSpecifiedShortnames() != "":
		err = s.unimplemented("-" + unknown.GetSpecifiedName())
	default:
		return s.refuseLong(unknown.GetSpecifiedName(), names)
	}
	return failure{status: exitUsage, cause: err}
}

// meanings returns the names that a long option may stand for: itself, or else
// all that begin with it.
func meanings(typed string, names []string) []string {
	if slices.Contains(names, typed) {
		return []string{typed}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, typed) })
}

func (s *invocation) refuseLong(typed string, names []string) error {
	meant := meanings(typed, names)
	switch {
	case len(meant) > 1:
		return failure{status: exitUsage, cause: fmt.Errorf("--%s is ambiguous: it may be --%s", typed, strings.Join(meant, " or --"))}
	case len(meant) == 0:
	case meant[0] == "help":
		return s.usage()
	default:
		typed = meant[0]
	}
	return failure{status: exitUsage, cause: s.unimplemented("--" + typed)}
}

func (s *invocation) unimplemented(flag string) error {
	return fmt.Errorf("%s is not implemented by ibsweep; %s -h lists the flags that are", flag, s.name)
}

// noValue is what a flag without a value is set to. No argument can hold it.
const noValue = "\x00"

// setFlag refuses --clear-errors=no, which pflag would take and getopt_long does not.
func (s *invocation) setFlag(f *pflag.Flag, value string) error {
	switch {
	case f.NoOptDefVal == "":
		return s.flags.Set(f.Name, value)
	case value != noValue:
		return fmt.Errorf("--%s takes no value", f.Name)
	}
	return s.flags.Set(f.Name, "true")
}

func (s *invocation) usage() error {
	s.markSwitches("true") // any other mark would be printed
	fmt.Fprintf(s.env.Stderr, "Usage: %s [flags] %s\n\nThis is ibsweep's %[1]s. Its flags:\n%[3]s", s.name, s.tool.operands, s.flags.FlagUsages())
	return failure{status: exitUsage}
}

// markSwitches gives the value that each flag without a value is set to.
func (s *invocation) markSwitches(mark string) {
	s.flags.VisitAll(func(f *pflag.Flag) {
		if f.NoOptDefVal != "" {
			f.NoOptDefVal = mark
		}
	})
}

// on declares a flag without a value. Of several that set one variable, the last given wins.
func (s *invocation) on(name, letter, usage string, do func()) {
	s.flags.BoolFuncP(name, letter, usage, func(string) error {
		do()
		return nil
	})
}
