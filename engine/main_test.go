package engine

import "testing"

func TestMain(m *testing.M) {
	ServeWorker()
	m.Run()
}
