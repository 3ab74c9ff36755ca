package kernelfile_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tensortop/tensortop/internal/testenv"
)

func realFolder(t *testing.T) string {
	t.Helper()
	folder, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

// backdate gives each file an old time of its own.
func backdate(t *testing.T, root string) {
	t.Helper()
	at := time.Unix(1e9, 0)
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		at = at.Add(time.Minute)
		return os.Chtimes(path, at, at)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func runGit(t *testing.T, folder string, arguments ...string) {
	t.Helper()
	settings := []string{"-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false", "-c", "protocol.file.allow=always"}
	if out, err := exec.CommandContext(t.Context(), testenv.Program(t, "git"), append(settings, arguments...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// commit writes files in a folder, makes it a repository if it is none, and commits all that is there.
func commit(t *testing.T, folder string, namesAndTexts ...string) {
	t.Helper()
	if len(namesAndTexts) > 0 {
		writeIn(t, folder, namesAndTexts...)
	}
	runGit(t, folder, "init")
	runGit(t, folder, "add", ".")
	runGit(t, folder, "commit", "-m", "saved")
}

func marked(mark string) string { return relu + reluBody + "// " + mark + "\n" }

// wantMark looks in the last of the files that a name brings.
func wantMark(t *testing.T, name, mark string) {
	t.Helper()
	all := read(t, name).Sources()
	if text := all[len(all)-1].Text; !strings.HasSuffix(text, "// "+mark+"\n") {
		t.Errorf("%s is not the %s one:\n%s", name, mark, text)
	}
}

func TestRevisionsUnderAHook(t *testing.T) {
	root, worktree, other := realFolder(t), filepath.Join(realFolder(t), "tree"), realFolder(t)
	commit(t, other, "mm.c", marked("other"))
	commit(t, root, "mm.c", marked("top"), "kern/mm.c", marked("main"))
	runGit(t, root, "worktree", "add", worktree)
	commit(t, worktree, "kern/mm.c", marked("worktree's"))
	gitDir := filepath.Join(root, ".git", "worktrees", "tree")
	t.Setenv("GIT_INDEX_FILE", filepath.Join(gitDir, "next-index"))
	commitLater := writeIn(t, worktree, "kern/mm.c", marked("staged"))
	runGit(t, worktree, "add", commitLater)
	t.Setenv("GIT_DIR", gitDir)
	t.Chdir(worktree)
	wantMark(t, "HEAD:kern/mm.c", "worktree's")
	wantMark(t, ":kern/mm.c", "staged")
	wantMark(t, "HEAD:"+filepath.Join(other, "mm.c"), "other")
	wantMark(t, ":"+filepath.Join(other, "mm.c"), "other")
	t.Chdir("kern")
	wantMark(t, "HEAD:mm.c", "worktree's")
}

func TestARepositoryThatOnlyTheEnvironmentNames(t *testing.T) {
	parent := realFolder(t)
	root := filepath.Join(parent, "files")
	commit(t, root, "mm.c", marked("top"), "kern/mm.c", marked("inner"))
	if err := os.Rename(filepath.Join(root, ".git"), filepath.Join(parent, "apart.git")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(root)
	t.Setenv("GIT_DIR", "../apart.git")
	wantMark(t, "HEAD:kern/mm.c", "inner")
	t.Chdir("kern")
	t.Setenv("GIT_DIR", "../../apart.git")
	t.Setenv("GIT_WORK_TREE", "..")
	wantMark(t, "HEAD:mm.c", "inner")
}

func TestASubmoduleIsReadAtTheCommitThatIsPinned(t *testing.T) {
	root, outer, inner := realFolder(t), realFolder(t), realFolder(t)
	commit(t, inner, "k.c", marked("pinned"))
	commit(t, outer, "k.c", marked("pinned"), "h.h", "// pinned\n")
	runGit(t, outer, "submodule", "add", inner, "deep")
	commit(t, outer)
	commit(t, root, "k.c", relu+"#include \"lib/sub/h.h\"\n"+reluBody)
	runGit(t, root, "submodule", "add", outer, "lib/sub")
	runGit(t, root, "submodule", "update", "--init", "--recursive")
	commit(t, root)
	commit(t, filepath.Join(root, "lib/sub/deep"), "k.c", marked("later"))
	commit(t, filepath.Join(root, "lib/sub"), "k.c", marked("later"), "h.h", "// later\n")
	t.Chdir(root)
	for _, name := range []string{"HEAD:lib/sub/k.c", ":lib/sub/k.c", "HEAD:lib/sub/deep/k.c", "HEAD:k.c"} {
		wantMark(t, name, "pinned")
	}
	wantAll(t, mistakeIn(t, "HEAD~1:lib/sub/k.c").Message, "the revision has no such file")
	t.Chdir("lib/sub")
	wantMark(t, "HEAD:k.c", "later")
	t.Chdir(root)
	runGit(t, root, "update-index", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",lib/sub")
	wantAll(t, mistakeIn(t, ":lib/sub/k.c").Message, "lacks commit 111111111111", "git fetch")
	runGit(t, root, "submodule", "deinit", "--force", "lib/sub")
	wantAll(t, mistakeIn(t, "HEAD:lib/sub/k.c").Message, "git submodule update --init")
}
