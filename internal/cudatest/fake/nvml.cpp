// The parts of NVML that tensortop calls, defined against the real header.
#include <nvml.h>

#include <cstdio>

#include "state.h"

// A card's handle is its PCI bus, and so is its temperature: a reading shows which card gave it.
#define READING(place, ...)    \
  ENTER_LIBRARY(nvmlReturn_t); \
  return *(place) = __VA_ARGS__, NVML_SUCCESS

nvmlReturn_t nvmlInit() { ENTER_LIBRARY(nvmlReturn_t); return NVML_SUCCESS; }
nvmlReturn_t nvmlShutdown() { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char *address, nvmlDevice_t *device) {
  size_t bus;
  if (sscanf(address, "%*x:%zx:%*x.%*x", &bus) != 1) return NVML_ERROR_INVALID_ARGUMENT;
  READING(device, recast<nvmlDevice_t>(bus));
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t, nvmlMemory_v2_t *memory) {
  if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  const size_t eighth = card_memory() * setting("FAKE_CUDA_SLICES", 1) / 8;
  READING(memory, {.version = nvmlMemory_v2, .total = 8 * eighth, .reserved = eighth, .free = 5 * eighth, .used = 2 * eighth});
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t, nvmlUtilization_t *rates) { READING(rates, {.gpu = 87, .memory = 12}); }
nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t, nvmlClockType_t type, unsigned *mhz) { READING(mhz, type == NVML_CLOCK_SM ? 1755 : 1); }
nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t, unsigned *celsius) { READING(celsius, recast<size_t>(device)); }
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t, unsigned *milliwatts) { READING(milliwatts, 312500); }

// Only the older of this function's two names is here, as in a driver before 535.
nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t, unsigned long long *reasons) {
  READING(reasons, setting("FAKE_CUDA_THROTTLE", nvmlClocksEventReasonGpuIdle));
}
