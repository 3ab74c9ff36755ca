package npy

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
)

func encoded(descr, fortran, shape, data string) string {
	fields := "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n"
	return string(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(fields)))) + fields + data
}

func load(path string, dtype tensor.DType) (*tensor.Tensor, error) {
	h, err := Stat(path)
	if err != nil {
		return nil, err
	}
	into := tensor.New(dtype, h.Shape...)
	return into, Read(path, into)
}

func loadContent(t *testing.T, content string, dtype tensor.DType) (*tensor.Tensor, error) {
	path := filepath.Join(t.TempDir(), "x.npy")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return load(path, dtype)
}

func TestReadConverts(t *testing.T) {
	for content, want := range map[string][]float32{
		encoded("'|i1'", "True", "(2, 3)", "\x01\x04\x02\x05\x03\xff"):   {1, 2, 3, 4, 5, -1},
		encoded("'>u2'", "False", "(2L,)", "\xff\xff\x00\x01"):           {65535, 1},
		encoded("'>f4'", "False", "()", "\x3f\xc0\x00\x00"):              {1.5},
		encoded("'<f2'", "False", "(3,)", "\x01\x00\x00\xc0\x00\x7c..."): {0x1p-24, -2, float32(math.Inf(1))},
		encoded("'<f8'", "True", "(0, 3)", ""):                           {},
	} {
		if got, err := loadContent(t, content, tensor.F32); err != nil || !slices.Equal(got.F32(), want) {
			t.Errorf("%q: got %v, %v; want %v", content, got, err, want)
		}
	}
}

func TestABadFileSaysWhy(t *testing.T) {
	for content, want := range map[string]string{
		"":                                 "empty",
		"1,2,3\n4,5,6\n":                   "no .npy file",
		"PK\x03\x04....":                   ".npz",
		magic[:4]:                          "truncated",
		magic + "\x01\x00\x50\x00{'descr'": "truncated",
		magic + "\x09\x00":                 "version 9",
		magic + "\x02\x00\xff\xff\xff\xff": "over the limit",
		magic + "\x01\x00\x02\x00{}":       "damaged",
		encoded("'<i4'", "False", "(3,)", "12345678"):                         "4 B is missing",
		encoded("'|O'", "False", "(3,)", "\x80\x04"):                          "objects",
		encoded("'<c8'", "False", "(0,)", ""):                                 "complex",
		encoded("[('a', '<f4')]", "False", "(0,)", ""):                        "named fields",
		encoded("'<i4'", "False", "(-1,)", ""):                                "negative",
		encoded("'<i4'", "False", "(4294967296, 4294967296)", ""):             "overflow",
		encoded("'<f4'", "False", "(1,)", "1234"):                             "whole numbers",
		encoded("'<u8'", "False", "(1,)", strings.Repeat("\xff", 8)):          "does not fit",
		encoded("'<i8'", "False", "(1,)", "\x00\x00\x00\x80\x00\x00\x00\x00"): "does not fit",
	} {
		if _, err := loadContent(t, content, tensor.I32); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "x.npy") {
			t.Errorf("%q: want %q, got %v", content, want, err)
		}
	}
}

// NumPy saves arrays in every form, we read each and write it out, and NumPy judges the result.
func TestAgainstNumPy(t *testing.T) {
	python, dir := cmp.Or(os.Getenv("TENSORTOP_TEST_PYTHON"), "python3"), t.TempDir()
	if exec.Command(python, "-c", "import numpy").Run() != nil {
		testenv.Missing(t, "%s has no NumPy; TENSORTOP_TEST_PYTHON may name one that does", python)
	}
	numpy := func(step string) {
		if out, err := exec.Command(python, "testdata/cross_check.py", step, dir).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", step, err, out)
		}
	}
	numpy("save")
	paths, _ := filepath.Glob(filepath.Join(dir, "*.npy"))
	for _, path := range paths {
		read, err := load(path, tensor.F32)
		if err == nil {
			err = Write(path+".ours", read)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	numpy("judge")
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(encoded("'>f2'", "True", "(2, 1, 2)", "12345678")))
	f.Add(append(headerFor(tensor.New(tensor.I32, 1)), 1, 2, 3, 4))
	f.Fuzz(func(t *testing.T, content []byte) {
		r := bytes.NewReader(content)
		h, err := readHeader(r)
		if err != nil || h.Shape.Len() > r.Len()/h.size {
			return
		}
		if err := h.decode(r, tensor.New(tensor.F32, h.Shape...)); err != nil {
			t.Errorf("a whole file of %s %s was refused: %v", h.Shape, h.Type(), err)
		}
	})
}
