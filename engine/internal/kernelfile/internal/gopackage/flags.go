package gopackage

import (
	"os"
	"regexp"
	"slices"
	"strings"
)

// flags are a flags directive's words: settings such as GOAMD64=v3, and arguments of go build.
type flags struct{ environment, arguments []string }

var setting = regexp.MustCompile(`^C?GO[A-Z0-9_]+=`)

func parseFlags(words []string) (f flags) {
	for _, word := range words {
		if setting.MatchString(word) {
			f.environment = append(f.environment, word)
		} else {
			f.arguments = append(f.arguments, word)
		}
	}
	return f
}

// value returns what the last use of a flag gives it.
func (f flags) value(flag string) (value string) {
	for i, argument := range f.arguments {
		name, given, joined := strings.Cut(argument, "=")
		if strings.TrimLeft(name, "-") != flag || !strings.HasPrefix(name, "-") {
			continue
		}
		if value = given; !joined && i+1 < len(f.arguments) {
			value = f.arguments[i+1]
		}
	}
	return value
}

// setting returns a variable's value as Go will see it.
func (f flags) setting(name string) string {
	for _, word := range slices.Backward(f.environment) {
		if value, ok := strings.CutPrefix(word, name+"="); ok {
			return value
		}
	}
	return os.Getenv(name)
}

// tags lists the build tags that the flags set.
func (f flags) tags() []string {
	tags := strings.FieldsFunc(f.value("tags"), func(r rune) bool { return r == ',' || r == ' ' })
	for _, word := range f.environment {
		if experiments, ok := strings.CutPrefix(word, "GOEXPERIMENT="); ok {
			for experiment := range strings.SplitSeq(experiments, ",") {
				tags = append(tags, "goexperiment."+experiment)
			}
		} else if level, ok := strings.CutPrefix(word, "GOAMD64=v"); ok && len(level) == 1 {
			for v := '1'; v <= rune(level[0]); v++ {
				tags = append(tags, "amd64.v"+string(v))
			}
		}
	}
	return tags
}
