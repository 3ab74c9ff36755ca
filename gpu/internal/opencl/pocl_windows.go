package opencl

func spareCache() string { return "" }
