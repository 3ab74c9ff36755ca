package prototype

import (
	"strings"
	"testing"
)

func TestRust(t *testing.T) {
	for source, want := range map[string]string{
		`#[no_mangle] pub unsafe extern "C" fn run(x: *const f32, y: *mut f32, n: usize) {}`:                  "void run(const float *x, float *y, unsigned long long n);",
		"\nextern fn f(\n mut n: std::ffi::c_int, // (the size\n /* a, b */ long: f64,\n) -> f32 {":           "\nfloat f(int n, double);",
		`type Real = f64; extern "C" fn f<'a>(x: &'a [Real; 4], y: &mut Real, h: NonNull<half::f16>) -> () {`: "void f(const void *x, double *y, unsigned short *h);",
		`extern "C" fn f() {} extern "C" fn f(a: i8) {}`:                                                      "void f(void);",
		`extern "C" fn slice(x: &[f32]) {} extern "C" fn own(x: Pair) {} extern "C" fn r() -> Pair {}`:        "",
		"extern \"C\" { fn imported(x: f32); } fn plain(x: f32) {} // extern \"C\" fn gone() {}":              "",
		`type A = B; type B = A; extern "C" fn cycle(a: A) {} extern "C" fn open(x: f32`:                      "",
	} {
		if got := strings.TrimRight(Rust(source), "\n"); got != want {
			t.Errorf("%s\n got %q\nwant %q", source, got, want)
		}
	}
}

func TestZig(t *testing.T) {
	for source, want := range map[string]string{
		"export fn run(noalias x: [*]align(64) const f32, y: [*c]f32, n: c_int) void {":             "void run(const float *x, float *y, int n);",
		"const T = f64;\npub export fn sum(x: ?*const T, c: *anyopaque, n: usize) callconv(.c) T {": "\ndouble sum(const double *x, void *c, unsigned long long n);",
		"export fn slice(x: []f32) void {} fn plain() void {}":                                      "",
	} {
		if got := Zig(source); got != want {
			t.Errorf("%s\n got %q\nwant %q", source, got, want)
		}
	}
}
