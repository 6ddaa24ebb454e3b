package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// hideFabricFlags hides the fabric flags from the help of a command that ignores them.
func hideFabricFlags(cmd *cobra.Command, except ...string) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(surveyFlags).registerFabric(all)
	all.VisitAll(func(f *pflag.Flag) { cmd.Flags().Lookup(f.Name).Hidden = !slices.Contains(except, f.Name) })
}

// A choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value *T
	valid []T
}

// chooseFlag adds such a flag, with valid[0] as its default.
func chooseFlag[T ~string](cmd *cobra.Command, value *T, name, usage string, valid ...T) {
	*value = valid[0]
	c := choice[T]{value, valid}
	cmd.Flags().Var(c, name, usage+": "+strings.Join(c.words(), ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.words(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func (c choice[T]) words() (words []string) {
	for _, word := range c.valid {
		words = append(words, string(word))
	}
	return words
}

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return "WORD" }

func (c choice[T]) Set(text string) error {
	*c.value = T(strings.ToLower(text))
	if !slices.Contains(c.valid, *c.value) {
		return fmt.Errorf("choose one of %s", strings.Join(c.words(), ", "))
	}
	return nil
}

// A bounded is a flag that takes a number or a duration within a range.
type bounded[T int | time.Duration] struct {
	value     *T
	low, high T
}

func within[T int | time.Duration](value *T, initial, low, high T) bounded[T] {
	*value = initial
	return bounded[T]{value, low, high}
}

func (b bounded[T]) String() string {
	if *b.value == 0 {
		return "0" // so that the help shows no default
	}
	return fmt.Sprint(*b.value)
}

func (b bounded[T]) Type() string {
	if _, ok := any(b.value).(*int); ok {
		return "N"
	}
	return "DURATION"
}

func (b bounded[T]) Set(text string) (err error) {
	switch value := any(b.value).(type) {
	case *int:
		*value, err = strconv.Atoi(text)
	case *time.Duration:
		*value, err = time.ParseDuration(text)
	}
	if err != nil || *b.value < b.low || *b.value > b.high {
		return fmt.Errorf("want %v to %v", b.low, b.high)
	}
	return nil
}

// An slFlag is --sl: one service level, or each path's own from the SA.
type slFlag struct{ access *survey.Access }

func (f slFlag) Type() string   { return "N|sa" }
func (f slFlag) String() string { return strconv.Itoa(int(f.access.Client.SL)) }

func (f slFlag) Set(text string) error {
	level, err := strconv.ParseUint(text, 10, 4)
	f.access.Client.SL, f.access.PathSL = mad.SL(level), strings.EqualFold(text, "sa")
	if err != nil && !f.access.PathSL {
		return errors.New("want 0 to 15, or sa")
	}
	return nil
}

// A typesFlag is --type, which may be repeated or list several.
type typesFlag struct{ types *[]smp.NodeType }

func (f typesFlag) Type() string   { return "TYPE" }
func (f typesFlag) String() string { return "" }

func (f typesFlag) Set(text string) error {
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		var t smp.NodeType
		if err := t.UnmarshalText([]byte(name)); err != nil {
			return err
		}
		*f.types = append(*f.types, t)
	}
	return nil
}

// A sectionFlag is a boolean flag that adds a section to those that are read.
type sectionFlag struct {
	sections *[]sweep.Section
	section  sweep.Section
}

func (f sectionFlag) Type() string     { return "bool" }
func (f sectionFlag) IsBoolFlag() bool { return true }
func (f sectionFlag) String() string {
	return strconv.FormatBool(slices.Contains(*f.sections, f.section))
}

func (f sectionFlag) Set(text string) error {
	on, err := strconv.ParseBool(text)
	*f.sections = slices.DeleteFunc(*f.sections, func(s sweep.Section) bool { return s == f.section })
	if on {
		*f.sections = append(*f.sections, f.section)
	}
	return err
}

// A skipFlag is --skip, which may be repeated or list several sections.
type skipFlag struct{ sections *[]sweep.Section }

func (f skipFlag) Type() string   { return "SECTION,..." }
func (f skipFlag) String() string { return joinSections(*f.sections, ",") }

func (f skipFlag) Set(text string) error {
	for name := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r == ',' || r == ' ' }) {
		if !slices.Contains(survey.Skippable(), sweep.Section(name)) {
			return errors.New("choose from " + joinSections(survey.Skippable(), ", "))
		}
		*f.sections = append(*f.sections, sweep.Section(name))
	}
	return nil
}

func joinSections(sections []sweep.Section, separator string) string {
	return strings.Join(lists.Map(sections, func(s sweep.Section) string { return string(s) }), separator)
}

// registerDid adds --did, which has no default.
func registerDid(cmd *cobra.Command, did *health.Step) {
	chooseFlag(cmd, did, "did", "record this repair of the cables, so that later advice suggests the next step", history.Repairs...)
	*did, cmd.Flags().Lookup("did").DefValue = "", ""
}
