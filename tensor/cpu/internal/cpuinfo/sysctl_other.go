//go:build !darwin

package cpuinfo

func sysctl(string) int { return 0 }
