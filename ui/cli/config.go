package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/themes"
	"github.com/tensortop/tensortop/ui/internal/config"
)

// followTerminal is the theme setting that picks dark or light by the terminal's background.
const followTerminal = "auto"

// themeFolders are the user's own, then those where btop keeps its themes.
func themeFolders() []string {
	folders := []string{filepath.Join(configFolder(), "themes"), filepath.Join(configFolder(), "..", "btop", "themes")}
	for _, prefix := range []string{"/usr/local", "/opt/homebrew", "/usr"} {
		folders = append(folders, prefix+"/share/btop/themes")
	}
	return folders
}

// findTheme returns nil for the theme that follows the terminal.
func findTheme(name string) (*themes.Theme, error) {
	if name == "" || strings.EqualFold(name, followTerminal) {
		return nil, nil
	}
	theme, err := themes.Find(name, themeFolders()...)
	return &theme, err
}

// settings is the config file, once a command that has any of its flags has read it.
type settings struct {
	// path is what --config gave.
	path  string
	cases []string
}

// configFlag has the config file fill in every command's flags that were not given.
func (a *app) configFlag(root *cobra.Command) *settings {
	s := &settings{}
	root.PersistentFlags().StringVar(&s.path, "config", "", "read defaults from this `file`, not config.toml")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := s.apply(cmd)
		if s.path == "" && errors.Is(err, fs.ErrPermission) {
			a.say("tensortop: %v; going on without it", err)
			return nil
		}
		return err
	}
	return s
}

// configurable returns a command with every flag that the config file can set, their names, and the sampling that they set.
func configurable() (cmd *cobra.Command, names []string, sampling *engine.Config) {
	cmd = &cobra.Command{}
	sampling, _, _ = samplingFlags(cmd), lookFlags(cmd), dtypeFlag(cmd)
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	return cmd, names, sampling
}

func readsConfig(cmd *cobra.Command) bool {
	_, names, _ := configurable()
	return slices.ContainsFunc(names, func(name string) bool { return cmd.Flags().Lookup(name) != nil })
}

func (s *settings) apply(cmd *cobra.Command) error {
	if !readsConfig(cmd) {
		return nil
	}
	// Every value is tried on these flags first, so that a mistake shows whichever command is run.
	trial, names, sampling := configurable()
	path := s.path
	if path == "" {
		path = filepath.Join(configFolder(), "config.toml")
		if _, err := os.Stat(path); err != nil {
			return nil // most people have none
		}
	}
	file, err := config.Load(path, names)
	if err != nil {
		return err
	}
	for _, setting := range file.Flags {
		flag := cmd.Flags().Lookup(setting.Name)
		wanted := flag != nil && !flag.Changed
		if err := trial.Flags().Set(setting.Name, setting.Value); err != nil {
			return fmt.Errorf("%s: %s: %w", path, setting.Name, errors.Unwrap(explainFlag(trial, err)))
		}
		err := sampling.Validate()
		if err == nil && wanted && setting.Name == "theme" {
			setting.Value = besideFile(path, setting.Value, ".toml", ".theme")
			_, err = findTheme(setting.Value)
		}
		if err == nil && wanted {
			err = flag.Value.Set(setting.Value) // unlike Flags().Set, this does not mark the flag as given
		}
		if err != nil {
			return fmt.Errorf("%s: %s: %w", path, setting.Name, err)
		}
	}
	for _, entry := range file.Cases {
		s.cases = append(s.cases, besideFile(path, entry, ".toml"))
	}
	if _, err := readCases(s.cases); err != nil {
		return fmt.Errorf("%s: %s: %w", path, config.CasesKey, err)
	}
	return nil
}

// besideFile takes a value with one of the extensions as a path from the file's own folder.
func besideFile(file, value string, extensions ...string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(value, "~/") {
		return filepath.Join(home, value[2:])
	}
	if filepath.IsAbs(value) || !slices.Contains(extensions, strings.ToLower(filepath.Ext(value))) {
		return value
	}
	return filepath.Join(filepath.Dir(file), value)
}
