package config

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var flags = []string{"theme", "backend", "threads", "window", "cold", "min-time"}

func TestTheFirstFormat(t *testing.T) {
	want := File{[]string{"matmul:64", "gelu:1e3"}, []Flag{{"backend", "cpu,go"}, {"cold", "true"}, {"threads", "1"}, {"window", "5s"}, {"theme", "neon"}}}
	if got, err := Load("testdata/v1.toml", flags); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestKeysAreForgiving(t *testing.T) {
	want := File{[]string{"relu"}, []Flag{{"min-time", "2s"}, {"theme", "light"}}}
	if got, err := parse("[Defaults]\nMIN_TIME = '2s'\nTheme = ' light '\ncases = 'relu'", flags); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAMistakeNamesTheKey(t *testing.T) {
	for source, want := range map[string]string{
		"thread = 2":                           "thread: unknown key; did you mean threads?",
		"cases = [1]":                          "cases: expected text in quotes",
		"threads = 1\n[defaults]\nthreads = 2": "threads: it is set twice",
		"cold = true\nwindow = 5s":             "line 2 (window = 5s)",
	} {
		if _, err := parse(source, flags); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	source, err := os.ReadFile("testdata/v1.toml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(source))
	f.Add("[[defaults]]\nwindow = 1979-05-27\nthreads = nan\ntheme = {a = 1}")
	f.Fuzz(func(t *testing.T, source string) {
		file, err := parse(source, flags)
		if err != nil && strings.ContainsAny(err.Error(), "\x1b\n") {
			t.Fatalf("the error is not inert: %q", err)
		}
		for _, flag := range file.Flags {
			if !slices.Contains(flags, flag.Name) {
				t.Fatalf("it set %q", flag.Name)
			}
		}
	})
}
