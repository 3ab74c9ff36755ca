package backends

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tensortop/tensortop/gpu"
	"github.com/tensortop/tensortop/tensor"
)

func TestTheTableHasEveryGPUFamily(t *testing.T) {
	want := slices.Concat([]string{"cpu", "go", "gonum", "openblas", "accelerate", "torch", "numpy", "gpu", "all"}, gpu.Families(), []string{"torch-gpu"})
	if got := Names(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for backend, want := range map[string]string{"cuda:1": "cublas:1", "opencl:0": "clblast:0", "cublas:0": "", "cpu": "", "mm.c": ""} {
		if got := Vendor(backend); got != want {
			t.Errorf("the vendor beside %s is %q, want %q", backend, got, want)
		}
	}
}

func TestOnlyTheNeededDriversAreLoaded(t *testing.T) {
	for names, want := range map[string]string{
		"go,gonum": "", "": "cuda metal opencl", "gpu": "cuda metal opencl", "openblas,cublas:1": "cpu cublas", "all": "clblast cpu cublas cuda metal opencl",
	} {
		s, err := Parse([]string{names})
		if err != nil {
			t.Fatal(err)
		}
		var mu sync.Mutex
		var loaded []string
		_, _ = s.Resolve(t.Context(), func(_ context.Context, name string, _ int) ([]tensor.Availability, error) {
			mu.Lock()
			defer mu.Unlock()
			loaded = append(loaded, name)
			return nil, errors.New("no driver")
		}, 1)
		slices.Sort(loaded)
		if got := strings.Join(loaded, " "); got != want {
			t.Errorf("%q loaded %q, want %q", names, got, want)
		}
	}
}

func TestOneCardUnderTwoAPIsCountsOnce(t *testing.T) {
	card := func(backend, id string) tensor.Availability {
		return tensor.Availability{Backend: backend, Found: true, Device: tensor.Device{Name: "twin", Kind: tensor.GPU, ID: id}}
	}
	rows := []tensor.Availability{card("opencl:0", "b"), card("opencl:1", "c"), card("cuda:0", "a"), card("cuda:1", "b"), card("cublas:0", "a")}
	picked, err := Selection{everyGPU}.pick(rows)
	var names []string
	for _, row := range picked {
		names = append(names, row.Backend)
	}
	if err != nil || !slices.Equal(names, []string{"cuda:0", "cuda:1", "opencl:1"}) || WhyNoGPU(rows) != "" {
		t.Errorf("got %v, %v", names, err)
	}
}

func TestAMacsGPUIsMetalsUnlessThatFails(t *testing.T) {
	apple := tensor.Device{Name: "Apple M2", Kind: tensor.GPU}
	for want, metal := range map[string]tensor.Availability{
		"metal:0":  {Backend: "metal:0", Found: true, Device: apple},
		"opencl:0": {Backend: "metal", Reason: "it failed the self-test"},
	} {
		rows := []tensor.Availability{{Backend: "opencl:0", Found: true, Device: apple}, metal}
		all, err := Selection{everyGPU}.pick(rows)
		live, liveErr := Selection{}.Live(rows)
		if err != nil || liveErr != nil || len(all) != 1 || all[0].Backend != want || !slices.Equal(live, all) {
			t.Errorf("want %s, got %v and %v (%v, %v)", want, all, live, err, liveErr)
		}
	}
}

func TestWhyNoGPUPrefersABrokenDriverToAnAbsentOne(t *testing.T) {
	rows := []tensor.Availability{{Backend: "opencl", NoDriver: true}, {Backend: "cuda", Reason: "the driver is too old", Fix: "update it"}}
	if got := WhyNoGPU(rows); got != "No GPU: the driver is too old; update it" {
		t.Errorf("got %q", got)
	}
	if got := WhyNoGPU(rows[:1]); runtime.GOOS != "darwin" && got != "No GPU: no CUDA or OpenCL; install a GPU driver" {
		t.Errorf("got %q", got)
	}
	software := []tensor.Availability{{Backend: "opencl:0", Found: true, Device: tensor.Device{Kind: tensor.Software}}}
	if got := WhyNoGPU(software); got != "No GPU: OpenCL is CPU only; install a GPU driver" {
		t.Errorf("got %q", got)
	}
}
