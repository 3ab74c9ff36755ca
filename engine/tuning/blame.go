package tuning

import (
	"context"
	"errors"
	"time"

	"github.com/tensortop/tensortop/engine/internal/worker/client"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
)

// leastRunAlone is the shortest that a side runs by itself to show that it is not at fault.
const leastRunAlone = 200 * time.Millisecond

// blame finds which side caused a fault during the pairs. The sides share buffers and a heap, so the
// one that failed may have used memory that the other spoiled. The other therefore runs alone, for
// as long as the race has, and takes the blame if it fails there.
func (r *race) blame(ctx context.Context, err error) error {
	fault, ok := errors.AsType[*client.SideFault](err)
	if !ok || r.old == nil || fault.Cause != protocol.Wrong && fault.Cause != protocol.Died {
		return err
	}
	r.close()
	alone, side := &race{Options: r.Options, workers: r.workers, new: r.old, of: r.old.ownForm(r.of)}, protocol.Old
	if fault.Side == protocol.Old {
		alone.new, alone.of, side = r.new, r.of, protocol.New
	}
	enough := max(r.sampling, leastRunAlone)
	if other, ok := errors.AsType[*client.SideFault](alone.run(ctx, func(a *race) bool { return a.sampling >= enough })); ok {
		return &client.SideFault{Fault: other.Fault, Side: side}
	}
	return err
}
