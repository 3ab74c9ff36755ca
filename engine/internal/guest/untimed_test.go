package guest_test

import (
	"testing"

	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
)

func TestSetupAndScratchValuesInPython(t *testing.T) {
	needPython(t)
	const head = `# tensortop: op relu
# tensortop: shape 64
# tensortop: scratch low f32[n] = -math.inf
# tensortop: setup negated = prepare(x)
# tensortop: kernel flipped
# tensortop: call flipped(negated, low)
import numpy as np
def flipped(negated, low):
    y = np.maximum(np.maximum(-negated, 0), low)
    low[:] = 9
    return y
`
	wantRight(t, write(t, "k.py", head+"def prepare(x): return -x\n")+"#flipped")
	wantFault(t, write(t, "k.py", head+"def prepare(x, first=[]):\n    first.append(-x)\n    return first[0]\n")+"#flipped", protocol.Wrong, "wanted")
}
