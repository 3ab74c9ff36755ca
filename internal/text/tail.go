package text

// Tail is a writer that keeps the end of what it is given: Keep bytes at least, and twice that at most.
type Tail struct {
	Keep int
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	if len(t.kept) > 2*t.Keep {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-t.Keep:]...)
	}
	return len(p), nil
}

func (t *Tail) String() string { return string(t.kept) }
