package tuning

import (
	"os"
	"testing"

	"github.com/tensortop/tensortop/engine"
)

func TestMain(m *testing.M) {
	engine.ServeWorker()
	os.Exit(m.Run())
}
