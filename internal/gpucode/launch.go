package gpucode

import (
	"regexp"
	"strconv"
	"strings"
)

// Demands are what an entry's code asks of its launch.
type Demands struct {
	// MostThreads is a block's, from __launch_bounds__, or 0.
	MostThreads int
	// Cluster is the blocks of one, from __cluster_dims__, and otherwise ones.
	Cluster [3]int
	// SharedBytes is the static shared memory that the entry itself declares.
	SharedBytes int
	// Cooperative says that it synchronises its whole grid.
	Cooperative bool
}

var (
	demand = regexp.MustCompile(`\.(maxntid|reqntid|reqnctapercluster) ([\d, ]+)|\.shared \.align \d+ \.b8 \S+\[(\d+)\]`)
	// The driver puts the address of a grid's barrier in these registers.
	gridBarrier = regexp.MustCompile(`%envreg[12]\b`)
)

// DemandsOf reads an entry's PTX.
func DemandsOf(ptx, symbol string) Demands {
	d := Demands{Cluster: [3]int{1, 1, 1}}
	_, entry, _ := strings.Cut(ptx, ".entry "+symbol+"(")
	entry, _, _ = strings.Cut(entry, ".entry ")
	d.Cooperative = gridBarrier.MatchString(entry)
	for _, match := range demand.FindAllStringSubmatch(entry, -1) {
		sizes := [3]int{1, 1, 1}
		for i, size := range strings.SplitN(match[2]+match[3], ",", len(sizes)) {
			sizes[i], _ = strconv.Atoi(strings.TrimSpace(size)) // the pattern admits only digits
		}
		switch match[1] {
		case "":
			d.SharedBytes += sizes[0]
		case "reqnctapercluster":
			d.Cluster = sizes
		default:
			d.MostThreads = sizes[0] * sizes[1] * sizes[2]
		}
	}
	return d
}
