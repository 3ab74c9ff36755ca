package kernelfile_test

import (
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/metaltest"
	"github.com/tensortop/tensortop/tensor"
)

const metalHead = "#include <metal_stdlib>\nusing namespace metal;\n"

// TestMetal runs on the stand-in, whose compiler is Clang.
func TestMetal(t *testing.T) {
	t.Setenv("LD_LIBRARY_PATH", metaltest.Fake(t))
	// These reach each word in which Metal's starters differ from OpenCL's.
	for op, shape := range map[string]tensor.Shape{
		"matmul": {17, 19, 23}, "gelu": {4000}, "reduce-sum-full:9:bf16": {5000}, "rand-normal": {5000}, "attention-causal:1x1x2x2:f16": {1, 2, 5, 7}, kernelfile.Custom: {3, 9},
	} {
		t.Run(op, func(t *testing.T) {
			t.Parallel()
			wantChecked(t, writeStarter(t, op, "k.metal"), shape)
		})
	}
	t.Run("the example", func(t *testing.T) {
		t.Parallel()
		wantRight(t, examples+"/softmax.metal", tensor.Shape{3, 201})
	})
	t.Run("indices, templates, setup, offsets, flags and a reference", func(t *testing.T) {
		t.Parallel()
		wantRight(t, write(t, "k.metal", directives("size n = 64; in x f16[n]; out y f32[n]; scratch table f32[2]; reference plain(x, y, n); flags -std=metal3.1")+
			directives("grid 1; setup fill(table); grid n / 2; call scale<half>(y, x, table + 1); call scale_half(y + n / 2, x + n / 2, table + 1)")+metalHead+`
			#include "factor.h"
			void plain(const half *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = (double)x[i] * FACTOR; }
			[[kernel]] void fill(device float *table) { table[1] = FACTOR * (__METAL_VERSION__ == 310); }
			template <typename T>
			kernel void scale(uint i [[thread_position_in_grid]], device const T *x [[buffer(4)]], constant float &by [[buffer(5)]], device float *y [[buffer(1)]]) {
				y[i] = x[i] * by;
			}
			template [[host_name("scale_half")]] [[kernel]] decltype(scale<const half>) scale<const half>;
			`, "factor.h", "constant float FACTOR = 4;\n"))
	})
	t.Run("a compiler's error", func(t *testing.T) {
		t.Parallel()
		wantAll(t, measure(t, write(t, "k.metal", relu+directives("grid n")+metalHead+"kernel void run() { oops; }\n")).Error, "k.metal:6:", "oops")
	})
}

func TestMistakesInMetalFiles(t *testing.T) {
	const kernel = "kernel void f(device const float *x [[buffer(0)]], device float *y [[buffer(1)]], constant int &n [[buffer(2)]], uint i [[thread_position_in_grid]]) {}\n"
	for head, words := range map[string]string{
		"": "call f(x, y, n)",
		relu + directives("grid n; call f(n, y, n)"):            "f takes a buffer as x, not the number n",
		relu + directives("grid n; call f(x, y, x)"):            "f takes a number as n, not the buffer x",
		relu + directives("dtype f16; grid n; call f(x, y, n)"): "takes x as float *, but x is f16",
		relu + directives("grid n"):                             "kernel void run(device const float *x, device float *y, constant int &n)",
	} {
		wantAll(t, mistakeIn(t, write(t, "relu.metal", head+metalHead+kernel)).Message, words)
	}
	if _, err := kernelfile.Starter("matmul:8:f64", "k.metal"); err == nil {
		t.Error("Metal has a starter in f64")
	}
}

func TestLaunchesSuggestedForMetal(t *testing.T) {
	for kernel, lines := range map[string]string{
		"relu(device const float *x, device float *y, uint i [[thread_position_in_grid]]) { y[i] = max(x[i], 0.0f); }": "grid n; call relu(x, y)",
		"transpose(device const float *x, device float *y, constant int &rows, constant int &cols, uint2 at [[thread_position_in_grid]]) " +
			"{ y[at.x * rows + at.y] = x[at.y * cols + at.x]; }": "grid cols, rows; call transpose(x, y, rows, cols)",
		"softmax(device const float *x, device float *y, constant int &cols, threadgroup float *own, uint row [[threadgroup_position_in_grid]]) " +
			"{ one_row(x, y, own, row); }": "grid rows; block 256; shared 4096; call softmax(x, y, cols)",
	} {
		message := mistakeIn(t, write(t, "k.metal", metalHead+"kernel void "+kernel)).Message
		wantAll(t, strings.ReplaceAll(message, "\n    ", "\n"), directives(lines))
	}
}
