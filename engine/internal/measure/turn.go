package measure

import (
	"errors"
	"time"

	"github.com/tensortop/tensortop/tensor"
)

// mostPerTurn sizes the buffer that keeps the timed loop from allocating.
const mostPerTurn = 1 << 14

// Turn is what one turn measured, in milliseconds per call. It has no samples
// while the kernel is warming up.
type Turn struct {
	Calls   int    `json:"calls"`
	Latency Series `json:"latency,omitempty"`
	// Device and Transfer are a device's other two times. Upload and Download
	// are the parts of each Transfer sample.
	Device   Series `json:"device,omitempty"`
	Transfer Series `json:"transfer,omitempty"`
	Upload   Series `json:"upload,omitempty"`
	Download Series `json:"download,omitempty"`
	// Sampling is how long the samples took, with the untimed work between them.
	Sampling time.Duration `json:"sampling_ns"`
	// CallTime is the latest time of one call, warm-up included.
	CallTime time.Duration `json:"call_ns"`
	Warning  string        `json:"warning,omitempty"`
}

// Turn samples for about budget: at least once when warm, and at most limit
// times unless that is 0. The kernel is at rest afterwards.
func (s *Sampler) Turn(budget time.Duration, limit int) (Turn, error) {
	defer s.kernel.Rest()
	s.lastBeat = s.now()
	warmedBefore := s.warmCalls
	warm, err := s.Warm(budget)
	justWarmed := s.warmCalls > warmedBefore
	if err != nil || !warm || justWarmed && s.callTime > budget {
		return Turn{Calls: s.calls, CallTime: s.callTime}, err
	}
	if !justWarmed && !s.Cold && s.callTime*time.Duration(s.calls) < shortCall {
		if _, err := s.Sample(s.calls); err != nil {
			return Turn{}, err
		}
	}
	if limit <= 0 || limit > mostPerTurn {
		limit = mostPerTurn
	}
	if s.device != nil {
		budget /= 3
	}
	turn, start := Turn{Calls: s.calls}, s.now()
	turn.Latency, err = s.repeat(budget, limit, s.calls, func() (time.Duration, error) { return s.Sample(s.calls) })
	if err == nil && s.device != nil {
		err = s.deviceTimes(&turn, budget, limit)
	}
	if err != nil {
		return Turn{}, err
	}
	turn.Sampling, turn.CallTime = s.now()-start, s.callTime
	return turn, s.Spend(turn.Sampling)
}

// repeat is the timed loop.
func (s *Sampler) repeat(budget time.Duration, limit, calls int, sample func() (time.Duration, error)) (Series, error) {
	if s.buffer == nil {
		s.buffer = make([]time.Duration, 0, mostPerTurn)
	}
	taken := s.buffer
	for end := s.now() + budget; len(taken) == 0 || len(taken) < limit && s.now() < end; {
		took, err := sample()
		if err != nil {
			return nil, err
		}
		taken = append(taken, took)
	}
	return perCall(taken, calls), nil
}

func (s *Sampler) deviceTimes(turn *Turn, budget time.Duration, limit int) error {
	var err error
	if s.noDeviceTime == nil {
		turn.Device, err = s.repeat(budget, limit, s.calls, s.sampleOnDevice)
		if errors.Is(err, tensor.ErrNoDeviceTime) {
			s.noDeviceTime = err
		} else if err != nil {
			return err
		}
	}
	if s.noDeviceTime != nil {
		turn.Warning = s.noDeviceTime.Error()
	}
	uploads, downloads := make([]time.Duration, 0, limit), make([]time.Duration, 0, limit)
	turn.Transfer, err = s.repeat(budget, limit, 1, func() (time.Duration, error) {
		marks, err := s.sampleWithTransfers()
		uploads, downloads = append(uploads, marks[1]-marks[0]), append(downloads, marks[3]-marks[2])
		return marks[3] - marks[0], err
	})
	turn.Upload, turn.Download = perCall(uploads, 1), perCall(downloads, 1)
	return err
}

func (s *Sampler) sampleOnDevice() (time.Duration, error) {
	if err := s.prepare(); err != nil {
		return 0, err
	}
	took, err := s.device.DeviceTime(s.calls)
	s.beat(s.now())
	return took, err
}

// sampleWithTransfers returns the clock before the upload and after each of the three steps.
func (s *Sampler) sampleWithTransfers() (marks [4]time.Duration, err error) {
	if err = s.prepare(); err != nil {
		return marks, err
	}
	marks[0] = s.now()
	if err = s.device.Upload(tensor.In); err != nil {
		return marks, err
	}
	marks[1] = s.now()
	if err = s.device.Run(1); err != nil {
		return marks, err
	}
	marks[2] = s.now()
	err = s.device.Download(tensor.Out)
	marks[3] = s.now()
	s.beat(marks[3])
	return marks, err
}
