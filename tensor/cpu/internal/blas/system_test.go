package blas

import (
	"strings"
	"testing"

	"github.com/tensortop/tensortop/tensor"
)

func TestAbsentLibraryIsNamed(t *testing.T) {
	library := System()
	library.Files = []string{"libtensortop-absent.so"}
	_, err := library.Load(tensor.Device{Threads: 1})
	if err == nil || !strings.Contains(err.Error(), library.Title+" did not load") {
		t.Errorf("got %v", err)
	}
}
