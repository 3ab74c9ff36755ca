package worker

import (
	"github.com/tensortop/tensortop/engine/internal/lesson"
	"github.com/tensortop/tensortop/tensor"
)

// LessonStep returns the contender for a step of the demo's matmul.
func LessonStep(name, step string, c tensor.Case) Contender {
	return Contender{name: name, cases: []tensor.Case{c}, spec: Spec{Lesson: step}}
}

func (s Spec) openLesson() (*subject, error) {
	step, err := lesson.Open(s.Lesson)
	return &subject{backend: step}, err
}
