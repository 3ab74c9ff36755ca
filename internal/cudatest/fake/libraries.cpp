// The parts of cuBLAS and NVML that tensortop calls, defined against the real headers.
#include <cublas_v2.h>
#include <nvml.h>

#include <cstdio>

#include "state.h"

#define ENTER(Status)               \
  std::lock_guard locked(big_lock); \
  if (int status = injected(__func__)) return Status(status)

struct cublasContext { CUcontext context; };

cublasStatus_t cublasGetProperty(libraryPropertyType type, int *value) {
  return *value = type == MAJOR_VERSION ? 13 : type == MINOR_VERSION ? 1 : 2, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  ENTER(cublasStatus_t);
  if (!current) return CUBLAS_STATUS_NOT_INITIALIZED;
  return *handle = new cublasContext{current}, current->owned++, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  ENTER(cublasStatus_t);
  return handle->context->owned--, delete handle, CUBLAS_STATUS_SUCCESS;
}

// Its matrices are column-major.
cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op, int m, int n, int k, const float *alpha,
                           const float *a, int lda, const float *b, int ldb, const float *beta, float *c, int ldc) {
  ENTER(cublasStatus_t);
  if (handle->context != current || a_op != CUBLAS_OP_N || b_op != CUBLAS_OP_N || lda < std::max(m, 1) || ldb < std::max(k, 1) || ldc < std::max(m, 1)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  submit([=, alpha = *alpha, beta = *beta](bool) {
    for (size_t col = 0; col < size_t(n); col++) {
      for (size_t row = 0; row < size_t(m); row++) {
        float sum = 0, &result = c[col * ldc + row];
        for (size_t i = 0; i < size_t(k); i++) sum += a[i * lda + row] * b[col * ldb + i];
        result = alpha * sum + (beta ? beta * result : 0);
      }
    }
    return true;
  });
  return CUBLAS_STATUS_SUCCESS;
}

// A card's handle is its PCI bus, and so is its temperature: a reading shows which card gave it.
#define READING(place, ...) \
  ENTER(nvmlReturn_t);      \
  return *(place) = __VA_ARGS__, NVML_SUCCESS

nvmlReturn_t nvmlInit() { ENTER(nvmlReturn_t); return NVML_SUCCESS; }
nvmlReturn_t nvmlShutdown() { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char *address, nvmlDevice_t *device) {
  size_t bus;
  if (sscanf(address, "%*x:%zx:%*x.%*x", &bus) != 1) return NVML_ERROR_INVALID_ARGUMENT;
  READING(device, recast<nvmlDevice_t>(bus));
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t, nvmlMemory_v2_t *memory) {
  if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  const size_t eighth = card_memory() / 8;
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
