// Roof prints the cpu back end's device and measured roof as JSON, for peers.py.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"os"

	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu"
)

func main() {
	threads := flag.Int("threads", 0, "threads to use; 0 for all")
	flag.Parse()
	backend, err := cpu.Open("cpu", *threads)
	if err != nil {
		log.Fatal(err)
	}
	roof, err := backend.(tensor.RoofMeter).MeasureRoof()
	if err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{"device": backend.Device(), "roof": roof}); err != nil {
		log.Fatal(err)
	}
}
