package engine

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// A release sets these with the linker's -X flag.
var version, commit string

const (
	modulePath     = "github.com/tensortop/tensortop"
	shortCommit    = 12
	unknownVersion = "devel"
)

// Version names this build of tensortop, and the commit that it was built
// from where that is known: "v1.0.0 (commit 446cde2a91f0)".
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return describeBuild(info, version, commit)
}

func describeBuild(info *debug.BuildInfo, version, commit string) string {
	var modified string
	if info != nil && info.Main.Path == modulePath && commit == "" {
		// A pseudo-version would only repeat the commit.
		if tagged := info.Main.Version; strings.HasPrefix(tagged, "v") && !strings.ContainsAny(tagged, "-+") {
			version = cmp.Or(version, tagged)
		}
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				commit = setting.Value
			case setting.Key == "vcs.modified" && setting.Value == "true":
				modified = ", modified"
			}
		}
	}
	if version = cmp.Or(version, unknownVersion); commit == "" {
		return version
	}
	return version + " (commit " + commit[:min(len(commit), shortCommit)] + modified + ")"
}
