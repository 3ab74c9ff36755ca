package kernelfile_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/testenv"
)

func TestAHeaderReachedInTwoWaysIsIncludedOnce(t *testing.T) {
	const once = "#pragma once\nstruct s { int a; };\n"
	for _, compiler := range []string{"gcc", "clang"} {
		t.Setenv("CC", testenv.Program(t, compiler))
		root := t.TempDir()
		if err := os.Symlink("sub", filepath.Join(root, "link")); err != nil {
			t.Skip(err)
		}
		path := writeIn(t, root, "k/k.c", relu+"// tensortop: flags -I. -I.. -isystem ../system \"-I"+filepath.ToSlash(filepath.Join(root, "other"))+`"
			#include "s.h"
			#include "inner/t.h"
			#include "../sub/u.h"
			#include "../link/u.h"
			#include "../other/v.h"
			#include <v.h>
			#include "../system/w.h"
			#include <w.h>
			#include "a/all.h"
			#include "b/all.h"
			`+writing("A + B"),
			"k/s.h", once, "k/inner/t.h", "#include \"s.h\"\n",
			"sub/u.h", "#pragma once\nstruct u { int a; };\n", "other/v.h", "#pragma once\nstruct v { int a; };\n", "system/w.h", "#pragma once\nstruct w { int a; };\n",
			"k/a/all.h", "#pragma once\n#include \"own.h\"\n", "k/a/own.h", "#define A 1\n", "k/b/all.h", "#pragma once\n#include \"own.h\"\n", "k/b/own.h", "#define B 2\n")
		backdate(t, root)
		if got := written(t, build(t, read(t, path), nil)); got != 3 {
			t.Errorf("%s: got %v", compiler, got)
		}
	}
}

// computing holds files whose header sets VALUE to 1, and is the last of them.
var computing = map[string][]string{
	"a flag":          {"k.c", relu + "// tensortop: flags -DIMPL=<impl.h> -I.\n#include IMPL\n" + writing("VALUE"), "impl.h", ""},
	"a system's name": {"k.c", relu + "// tensortop: flags -DIMPL=<search.h> -Iinc\n#include IMPL\n" + writing("VALUE"), "inc/search.h", ""},
	"stringified, twice over": {"k.c", relu + "#define TEXT(x) #x\n#define NAME(x) TEXT(x.h)\n#include \"my $dir#/a.h\"\n" + writing("VALUE"),
		"my $dir#/a.h", "#include NAME(b)\n", "my $dir#/b.h", "#include NAME(deep/c)\n", "my $dir#/deep/c.h", ""},
	"an overridden default": {"k.c", relu + "// tensortop: flags -DIMPL=<fast.h> -I.\n#ifndef IMPL\n#define IMPL \"slow.h\"\n#endif\n#include IMPL\n" + writing("VALUE"),
		"slow.h", "#define VALUE 9\n", "fast.h", ""},
	"include_next": {"k.c", relu + "// tensortop: flags -Ia -Ib\n#include <h.h>\n" + writing("VALUE"), "a/h.h", "#include_next <h.h>\n", "b/h.h", ""},
}

func TestAComputedHeaderIsWatchedAndReadFromGit(t *testing.T) {
	t.Parallel()
	for name, files := range computing {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root, header := realFolder(t), files[len(files)-2]
			path := writeIn(t, root, append(slices.Clone(files), header, "#define VALUE 1\n")...)
			commit(t, root)
			f := read(t, path)
			if !slices.Contains(f.Dependencies(), filepath.Join(root, header)) {
				t.Errorf("%s is not among %v", header, f.Dependencies())
			}
			writeIn(t, root, header, "#define VALUE 2\n")
			if before, committed := written(t, build(t, f, nil)), written(t, build(t, read(t, "HEAD:"+path), nil)); before != 1 || committed != 1 {
				t.Errorf("the text that was read gives %v, and the revision %v", before, committed)
			}
		})
	}
}

func TestEachTunedHeaderIsReadAndAMissingOneIsWatched(t *testing.T) {
	t.Parallel()
	root := realFolder(t)
	writeIn(t, root, "k.c", relu+"// tensortop: tune TILE = 4, 8, 16\n#define TEXT(x) #x\n#define NAME(x) TEXT(tiles/x/k.h)\n#include NAME(TILE)\n"+writing("VALUE"),
		"tiles/4/k.h", "#define VALUE 4\n", "tiles/8/k.h", "#define VALUE 8\n")
	commit(t, root)
	if err := os.RemoveAll(filepath.Join(root, "tiles")); err != nil {
		t.Fatal(err)
	}
	f := read(t, "HEAD:"+filepath.Join(root, "k.c"))
	if got := written(t, build(t, f, kernelfile.Values{"TILE": "8"})); got != 8 || !slices.Contains(f.Dependencies(), filepath.Join(root, "tiles/16/k.h")) {
		t.Errorf("got %v, and would watch %v", got, f.Dependencies())
	}
}

func TestADeviceGetsTheComputedHeaderOfItsRevision(t *testing.T) {
	t.Parallel()
	root := realFolder(t)
	path := writeIn(t, root, "k.cu", relu+"// tensortop: grid 1\n// tensortop: block 1\n// tensortop: flags -DIMPL=<impl.h> -I.\n#include \"once.h\"\n#include IMPL\n",
		"once.h", "#pragma once\nstruct S {};\n", "impl.h", "#include \"once.h\"\n#include <vector>\n__global__ "+reluBody)
	commit(t, root)
	writeIn(t, root, "impl.h", "#error not committed\n__global__ "+reluBody)
	old, saved := build(t, read(t, "HEAD:"+path), nil), build(t, read(t, path), nil)
	if _, err := compileCUDA(t, old); err != nil || old.Digest == saved.Digest {
		t.Errorf("got %v, and the digests %s and %s", err, old.Digest, saved.Digest)
	}
}
