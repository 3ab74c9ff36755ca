package worker

import "testing"

func TestMain(m *testing.M) {
	Serve()
	m.Run()
}
