package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	_ "github.com/tensortop/tensortop/internal/testenv" // lets Wine remove the folder
)

func TestAFileIsReplacedThoughItIsBeingRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.json")
	if err := Create(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(100*time.Millisecond, func() { _ = reader.Close() })
	if err := Replace(path, []byte("new")); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(path); string(got) != "new" {
		t.Errorf("got %q, %v", got, err)
	}
}
