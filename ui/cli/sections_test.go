package cli

import (
	"strings"
	"testing"

	"github.com/tensortop/tensortop/internal/testenv"
)

const threeKernels = `// tensortop: op relu
// tensortop: shape 64
// tensortop: kernel plain
void plain(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i] < 0 ? 0 : x[i]; }
// tensortop: kernel stepped
// tensortop: tune STEP = 1
void stepped(int count, float *out, const float *in) { for (int i = 0; i < count; i += STEP) out[i] = in[i] < 0 ? 0 : in[i]; }
// tensortop: kernel flip
// tensortop: op transpose:4x8
// tensortop: call unfinished(x, y, rows, cols)
void unfinished(const float *x, float *y, int rows, int cols) { for (int i = 0; i < rows * cols; i++) y[i] = x[i]; }
`

func TestCommandsTakeEveryKernelOfAFile(t *testing.T) {
	testenv.Program(t, "cc")
	inSandbox(t)
	writeFile(t, "k.c", threeKernels)
	writeFile(t, "old.c", strings.NewReplacer("kernel flip", "kernel gone", "kernel stepped", "kernel renamed").Replace(threeKernels))
	brief := []string{"--min-time", "1ms", "--max-time", "50ms"}
	tensortop(t, append([]string{"run", "k.c"}, brief...)...).expect(3, "k.c#plain", "called as stepped(n, y, x)", "transpose:4x8", "k.c#flip: wrong")
	tensortop(t, "check", "k.c#missing").expect(2, "k.c has no kernel or function called missing; its kernels are plain, stepped, flip")
	tensortop(t, "check", "k.c#count").expect(3, "cannot call count")
	tensortop(t, append([]string{"tune", "k.c"}, brief...)...).expect(0, "k.c#stepped", "left out 2 kernels with no tune line")
	tensortop(t, append([]string{"compare", "old.c", "k.c", "--threshold", "1000%"}, brief...)...).
		expect(0, "old.c#plain", "flip is only in the new side", "gone is only in the old side")
}
