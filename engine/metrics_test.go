package engine

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"runtime/debug"
	"strings"
	"testing"
)

func roundTrip[T any](t *testing.T, metric T, err error) {
	t.Helper()
	data, marshalErr := json.Marshal(metric)
	var back T
	if err = errors.Join(err, marshalErr, json.Unmarshal(data, &back)); err != nil || !reflect.DeepEqual(back, metric) {
		t.Errorf("%+v came back as %+v: %v", metric, back, err)
	}
}

func TestMetricsRoundTrip(t *testing.T) {
	latency, err := NewLatency([]float64{2, 4, 4, 4, 5, 5, 7, 9})
	if roundTrip(t, latency, err); latency.MeanMS != 5 || math.Abs(latency.StdMS-2) > 1e-12 {
		t.Errorf("%+v", latency)
	}
	memory, err := NewMemory(2, 1, 3)
	roundTrip(t, memory, err)
	rates, err := NewThroughput(100, 8, 0)
	if roundTrip(t, rates, err); rates.SamplesPerSec != 80 || rates.TokensPerSec != nil {
		t.Errorf("%+v", rates)
	}
	rates, err = NewThroughput(50, 32, 10)
	if roundTrip(t, rates, err); rates.SamplesPerSec != 640 || *rates.TokensPerSec != 6400 {
		t.Errorf("%+v", rates)
	}
}

func TestABadMetricIsNamed(t *testing.T) {
	errorOf := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"no samples":              errorOf(NewLatency(nil)),
		"sample 1 is -1":          errorOf(NewLatency([]float64{1, -1})),
		"sample 0 is NaN":         errorOf(NewLatency([]float64{math.NaN()})),
		"reserved_mb is +Inf":     errorOf(NewMemory(1, 1, math.Inf(1))),
		"peak_memory_mb is 1":     errorOf(NewMemory(1, 2, 2)),
		"batch is 0":              errorOf(NewThroughput(1, 0, 0)),
		"mean_ms is 0":            errorOf(NewThroughput(0, 1, 0)),
		"tokens is -1":            errorOf(NewThroughput(1, 1, -1)),
		"samples_per_sec is +Inf": errorOf(NewThroughput(1e-320, 1, 0)),
		"gflops is NaN":           errorOf(json.Marshal(Throughput{GFLOPS: new(math.NaN())})),
		"p95_ms is 0":             Latency{P50MS: 3}.Validate(),
		"mean_ms is missing":      json.Unmarshal([]byte(`{"mean_ms": null}`), new(Latency)),
		"samples_per_sec is -2":   json.Unmarshal([]byte(`{"samples_per_sec": -2}`), new(Throughput)),
		"allocated_mb is -1":      json.Unmarshal([]byte(`{"peak_memory_mb": 1, "allocated_mb": -1, "reserved_mb": 1}`), new(Memory)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestVersionNamesTheCommit(t *testing.T) {
	built := func(path, version string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Path: path, Version: version}, Settings: []debug.BuildSetting{
			{Key: "vcs.revision", Value: "0123456789abcdef"}, {Key: "vcs.modified", Value: "true"},
		}}
	}
	for want, got := range map[string]string{
		"devel (commit 0123456789ab, modified)":  describeBuild(built(modulePath, "v0.0.0-20260101-0123456789ab"), "", ""),
		"v1.2.0 (commit 0123456789ab, modified)": describeBuild(built(modulePath, "v1.2.0"), "", ""),
		"v2.0.0 (commit fedcba)":                 describeBuild(built(modulePath, "v1.2.0"), "v2.0.0", "fedcba"),
		"devel":                                  describeBuild(built("example.com/other", "v9.0.0"), "", ""),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
