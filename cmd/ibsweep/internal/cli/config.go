package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"gopkg.in/yaml.v3"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/base/yamltree"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

const (
	defaultConfig  = "/etc/ibsweep/ibsweep.yaml"
	maxConfigBytes = textfile.MB
)

// configuredState annotates --state with the configuration's directory. That replaces
// the default directory, so it is no reason to refuse --baseline or to stop when it is busy.
const configuredState = "configured"

// onlyTyped are the flags that change a record or a run's purpose. In a file they would do so at every run.
var onlyTyped = []string{"accept-cabling", "did", "note", "history", "for", "from", "reason", "list", "end", "config", "help"}

// rivals lists, for a key of the configuration, the flags that cancel it on the command line.
var rivals = map[string][]string{
	"ca": {"sim", "ibsim", "all-subnets"}, "port": {"sim", "ibsim", "all-subnets"},
	"sim": {"ibsim", "ca", "port"}, "ibsim": {"sim", "ca", "port"},
	"wait": {"baseline"}, "baseline": {"wait", "state", "accept-cabling"}, "no-state": {"state", "accept-cabling"},
	"columns": {"expect"}, "quick": {"skip"},
}

// A config is the values of a configuration file by flag, at its top or for one command.
type config map[string]*yaml.Node

// configure gives the flags of cmd that the command line has left alone their values from the configuration.
func configure(cmd *cobra.Command, targets []string) error {
	path := cmp.Or(cmd.Flag("config").Value.String(), os.Getenv("IBSWEEP_CONFIG"))
	if err := refuseKeyFile(path); err != nil {
		return err
	}
	_, err := readOptional(path, defaultConfig, func(r io.Reader, name string) ([]config, error) {
		data, err := textfile.ReadAll(r, name, maxConfigBytes)
		if err != nil {
			return nil, err
		}
		layers, err := parseConfig(data, cmd)
		for i := 0; i < len(layers) && err == nil; i++ {
			err = layers[i].apply(cmd, targets, filepath.Dir(name))
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%w", name, err)
		}
		return layers, nil
	})
	return err
}

func isConfigurable(cmd *cobra.Command) bool { return cmd.Flag("config") != nil }

// keysOf returns the long flags of some commands.
func keysOf(commands ...*cobra.Command) (keys []string) {
	for _, cmd := range commands {
		cmd.Flags().VisitAll(func(f *pflag.Flag) { keys = append(keys, f.Name) })
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// parseConfig checks every key of the file. It returns the values under cmd's name and
// then those at the top, so that the first overrule the second as flags do.
func parseConfig(data []byte, cmd *cobra.Command) ([]config, error) {
	root, err := yamltree.Parse(data)
	if err != nil {
		return nil, err
	}
	commands := lists.Filter(cmd.Root().Commands(), isConfigurable)
	keys := keysOf(commands...)
	// "thresholds" and "history" are both flags and commands, and only a command has keys below it.
	top, sections := *root, yaml.Node{Kind: yaml.MappingNode}
	if root.Kind == yaml.MappingNode {
		top.Content = nil
		for pair := range slices.Chunk(root.Content, 2) {
			value := yamltree.Resolve(pair[1])
			isCommand := slices.ContainsFunc(commands, func(c *cobra.Command) bool { return strings.EqualFold(c.Name(), pair[0].Value) })
			isFlag := slices.Contains(keys, strings.ToLower(pair[0].Value))
			if value.Kind == yaml.MappingNode || isCommand && (!isFlag || value.ShortTag() == "!!null") {
				sections.Content = append(sections.Content, pair...)
			} else {
				top.Content = append(top.Content, pair...)
			}
		}
	}
	own, general := config{}, config{}
	if err := general.read(&top, keys); err != nil {
		return nil, err
	}
	return []config{own, general}, yamltree.EachKey(&sections, "command", lists.Map(commands, (*cobra.Command).Name), func(i int, section *yaml.Node) error {
		if commands[i] != cmd {
			return config{}.read(section, keysOf(commands[i]))
		}
		return own.read(section, keysOf(cmd))
	})
}

func (c config) read(mapping *yaml.Node, keys []string) error {
	return yamltree.EachKey(mapping, "key", keys, func(i int, value *yaml.Node) error {
		if slices.Contains(onlyTyped, keys[i]) {
			return yamltree.FaultAt(value, "--%s can only be given on the command line", keys[i])
		}
		c[keys[i]] = value
		return nil
	})
}

// apply sets the flags. Files are relative to dir, since a timer and an operator work in different places.
func (c config) apply(cmd *cobra.Command, targets []string, dir string) error {
	keys := lists.Filter(slices.Sorted(maps.Keys(c)), func(key string) bool {
		return cmd.Flag(key) != nil && !isOverruled(cmd, key) && appliesTo(cmd, targets, key, c[key].Value)
	})
	for _, key := range keys {
		flag, items := cmd.Flag(key), []*yaml.Node{c[key]}
		if c[key].Kind == yaml.SequenceNode && takesList(flag) {
			items = lists.Map(c[key].Content, yamltree.Resolve)
		}
		for _, item := range items {
			if item.Kind != yaml.ScalarNode || item.ShortTag() == "!!null" {
				return yamltree.FaultAt(item, "%s needs one value", key)
			}
			if err := setFromConfig(cmd, flag, item, dir); err != nil {
				return yamltree.FaultAt(item, "%s cannot be %s: %v", key, yamltree.Describe(item), err)
			}
		}
	}
	return nil
}

func setFromConfig(cmd *cobra.Command, flag *pflag.Flag, item *yaml.Node, dir string) error {
	text := item.Value
	switch argument, _ := pflag.UnquoteUsage(flag); {
	case flag.Value.Type() == "bool":
		var on bool
		if item.Decode(&on) != nil {
			return errors.New("want true or false")
		}
		text = strconv.FormatBool(on)
		if skip := cmd.Flag("skip"); !on && skip != nil && slices.Contains(survey.Skippable(), sweep.Section(flag.Name)) {
			flag.Changed = true
			return skip.Value.Set(flag.Name)
		}
	case argument != "FILE" && argument != "DIR", filepath.IsAbs(text), text == "", text == "-", flag.Name == "sim" && text == "demo":
	default:
		text = filepath.Join(dir, text)
	}
	if flag.Name == "state" {
		return cmd.Flags().SetAnnotation(flag.Name, configuredState, []string{text})
	}
	flag.Changed = true
	return flag.Value.Set(text)
}

func takesList(flag *pflag.Flag) bool {
	_, isSlice := flag.Value.(pflag.SliceValue)
	return isSlice || flag.Name == "skip" || flag.Name == "type"
}

// isOverruled reports whether the command line has the key's own flag, or one that says the opposite.
func isOverruled(cmd *cobra.Command, key string) bool {
	typed := cmd.Flags().Changed
	if slices.Contains(survey.Skippable(), sweep.Section(key)) {
		skipped := typed("skip") && slices.Contains(strings.Split(cmd.Flag("skip").Value.String(), ","), key)
		if skipped || typed("quick") && cmd.Flag("quick").Value.String() == "true" {
			return true
		}
	}
	return typed(key) || cmd.Flag(key).Annotations[configuredState] != nil || slices.ContainsFunc(rivals[key], typed)
}

// appliesTo is false for a setting that this use of the command would refuse, so that
// one file can serve the sweep and the prolog.
func appliesTo(cmd *cobra.Command, targets []string, key, value string) bool {
	ownPorts := cmd.Name() == "qualify" && len(targets) == 0
	switch key {
	case "expect", "shape":
		return !ownPorts
	case "sl":
		return !ownPorts || !strings.EqualFold(value, "sa")
	case "until":
		return cmd.Name() != "silence"
	case "paths":
		return len(targets) > 0
	case "all-subnets":
		return cmd.Name() != "compat"
	}
	return true
}
