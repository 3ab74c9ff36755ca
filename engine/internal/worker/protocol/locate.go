package protocol

// Locate is sent while another request is under way, and has no answer of its own.
// A Go kernel that hangs then fails, with a message that says where it was.
const Locate Verb = "locate"

// LoadsGo reports whether the request gives a worker a Go file's code.
func (r Request) LoadsGo() bool {
	inGo := func(s *Spec) bool { return s != nil && s.Artifact != nil && s.Artifact.Go != nil }
	return inGo(r.Spec) || r.Race != nil && (inGo(&r.Race.New) || inGo(r.Race.Old))
}
