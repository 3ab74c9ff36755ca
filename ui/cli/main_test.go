package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
)

// actAsMain makes the test binary the program itself.
const actAsMain = "TENSORTOP_TEST_MAIN"

func TestMain(m *testing.M) {
	engine.ServeWorker()
	if os.Getenv(actAsMain) != "" {
		os.Exit(Main(Interruptible(), os.Args[1:], os.Stdout, os.Stderr))
	}
	m.Run()
}

// inSandbox moves the test to an empty folder, which also holds its home.
func inSandbox(t testing.TB) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("XDG_DATA_HOME", filepath.Join(dir, "data"))
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(dir, "config"))
	t.Setenv(tokenVariable, "")
}

func writeFile(t testing.TB, name, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

type outcome struct {
	t              testing.TB
	args           []string
	code           int
	stdout, stderr string
}

// tensortop runs a command line in this process.
func tensortop(t testing.TB, args ...string) outcome {
	var stdout, stderr strings.Builder
	code := Main(t.Context(), args, &stdout, &stderr)
	return outcome{t, args, code, stdout.String(), stderr.String()}
}

// expect looks for each phrase in either stream, whatever the spacing.
func (o outcome) expect(code int, phrases ...string) outcome {
	o.t.Helper()
	ok, all := o.code == code, strings.Join(strings.Fields(o.stdout+" "+o.stderr), " ")
	for _, phrase := range phrases {
		ok = ok && strings.Contains(all, phrase)
	}
	if !ok {
		o.t.Fatalf("%q: want exit %d with %q, got %d\n%s%s", o.args, code, phrases, o.code, o.stdout, o.stderr)
	}
	return o
}

// asProcess is for what needs signals, or a process's own limits.
func asProcess(t testing.TB, args ...string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), actAsMain+"=1")
	return cmd
}
