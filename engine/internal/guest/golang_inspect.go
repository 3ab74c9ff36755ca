package guest

// StartGoProfile has a Go guest take that many samples a second. stop returns them in pprof's format.
func (k *Kernel) StartGoProfile(rate int) (stop func() ([]byte, error), err error) {
	_, err = k.ask(request{"verb": "start_profile", "rate": rate})
	return func() ([]byte, error) {
		answer, err := k.ask(request{"verb": "stop_profile"})
		return answer.Profile, err
	}, err
}

// CountAllocations makes calls in a Go guest, and returns what they took from the heap.
func (k *Kernel) CountAllocations(calls int) (objects, bytes uint64, err error) {
	if err := k.refresh(); err != nil {
		return 0, 0, err
	}
	answer, err := k.ask(request{"verb": "count_allocations", "calls": calls, "seed": k.problem.Seed})
	return answer.Allocations, answer.AllocatedBytes, err
}
