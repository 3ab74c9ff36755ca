package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/suites"
	"github.com/tensortop/tensortop/tensor"
)

func suiteLibrary() suites.Library { return suites.Library{} }

// readCases reads CASE and SUITE arguments, in order, each case once.
func readCases(args []string) ([]tensor.Case, error) { return suiteLibrary().Resolve(args...) }

// shapeFlag gives the command --shape, for [readShapes].
func shapeFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("shape", nil, "use this `shape`, not the file's or op's own; may repeat")
}

func readShapes(written []string) ([]tensor.Shape, error) {
	var shapes []tensor.Shape
	for _, s := range written {
		shape, err := tensor.ParseShape(s)
		if err != nil {
			return nil, fmt.Errorf("--shape: %w", err)
		}
		shapes = append(shapes, shape)
	}
	return shapes, nil
}

func readJobs(_ context.Context, args []string) ([]engine.Job, error) {
	cases, err := readCases(args)
	var jobs []engine.Job
	for _, c := range cases {
		jobs = append(jobs, engine.Job{Case: c})
	}
	return jobs, err
}
