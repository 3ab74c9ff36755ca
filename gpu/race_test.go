//go:build race

package gpu

// raceDetector makes sync.Pool drop things, so that calls into C allocate.
const raceDetector = true
