// The driver API, defined against the real cuda.h, whose macros pick each function's version.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <sstream>

#include "state.h"

std::recursive_mutex big_lock;
thread_local CUcontext current;

struct CUevent_st {
  u64 stamp = 0;
  bool recorded = false, reached = false;
};

namespace {

constexpr size_t STREAM_DEPTH = 1024;

// most_shared is what a block may ask for. Cards for data centres have more than those for desks.
size_t most_shared() {
  const int capability = setting("FAKE_CUDA_CAPABILITY", 90);
  return (capability == 90 ? 227 : capability == 80 ? 163 : capability > 80 ? 99 : capability >= 70 ? 64 : 48) << 10;
}

CUctx_st cards[8];
std::vector<int> visible;
std::map<u64, u64> registered;
// poison fails every later call, as on a card.
CUresult poison;

void advance(bool wait) {
  while (!current->stream.empty() && !poison) {
    u64 start = nanoseconds();
    try {
      if (!current->stream.front()(wait)) return;
    } catch (Fault fault) {
      poison = fault.status;
    }
    current->clock += nanoseconds() - start;
    current->stream.pop_front();
  }
}

CUresult drain() { return advance(true), poison; }

bool holds(CUdeviceptr start, size_t bytes) { return start + bytes <= region_at(start, current).end; }

bool touches_registered(u64 start, size_t bytes) {
  return std::any_of(registered.begin(), registered.end(), [=](auto range) { return start < range.first + range.second && range.first < start + bytes; });
}

bool all_registered(u64 start, size_t bytes) {
  return std::any_of(registered.begin(), registered.end(), [=](auto range) { return range.first <= start && start + bytes <= range.first + range.second; });
}

CUresult refuse(const std::string &why, CUresult status, unsigned count, CUjit_option *options, void **values) {
  auto value = [&](CUjit_option option) { return values[std::find(options, options + count, option) - options]; };
  if (std::count(options, options + count, CU_JIT_ERROR_LOG_BUFFER)) {
    snprintf((char *)value(CU_JIT_ERROR_LOG_BUFFER), size_t(value(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)), "%s", why.c_str());
  }
  return status;
}

}  // namespace

u64 nanoseconds() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

i64 setting(const char *name, i64 fallback) { return getenv(name) ? atoll(getenv(name)) : fallback; }

size_t card_memory() { return setting("FAKE_CUDA_MEMORY", i64(4) << 30); }

int injected(const char *function) {
  static int calls;
  static std::string counted;
  char name[64];
  int status, from = 1;
  const char *rule = getenv("FAKE_CUDA_FAIL");
  if (!rule || sscanf(rule, "%63[^=]=%d@%d", name, &status, &from) < 2 || strcmp(name, function)) return 0;
  if (counted != rule) counted = rule, calls = 0;
  return ++calls >= from ? status : 0;
}

Region region_at(u64 address, CUcontext context) {
  auto after = context->regions.upper_bound(address);
  if (after == context->regions.begin() || (--after)->second <= address) return {};
  return {after->first, after->second};
}

void submit(std::function<bool(bool)> task) {
  advance(current->stream.size() >= STREAM_DEPTH);
  if (current->stream.empty()) current->clock += setting("FAKE_CUDA_LAUNCH_GAP_NS", 0);
  current->stream.push_back(task);
  advance(false);
}

#define REQUIRE(condition, error) \
  if (!(condition)) return CUDA_ERROR_##error
#define ENTER                       \
  std::lock_guard locked(big_lock); \
  if (int status = injected(__func__)) return CUresult(status)
#define ON_DEVICE \
  ENTER;          \
  REQUIRE(device >= 0 && size_t(device) < visible.size(), INVALID_DEVICE)
#define IN_CONTEXT                                     \
  ENTER;                                               \
  REQUIRE(current && current->users, INVALID_CONTEXT); \
  if (poison) return poison
#define ANSWER(place, value) return *(place) = (value), CUDA_SUCCESS

CUresult cuGetErrorName(CUresult error, const char **name) {
#define NAME(suffix) \
  if (error == CUDA_ERROR_##suffix) ANSWER(name, "CUDA_ERROR_" #suffix);
  NAME(INVALID_VALUE) NAME(INVALID_CONTEXT) NAME(INVALID_HANDLE) NAME(INVALID_PTX) NAME(UNSUPPORTED_PTX_VERSION) NAME(NOT_FOUND) NAME(NOT_READY)
  NAME(ILLEGAL_ADDRESS) NAME(MISALIGNED_ADDRESS) NAME(ASSERT) NAME(LAUNCH_FAILED) NAME(LAUNCH_TIMEOUT) NAME(ILLEGAL_STATE) NAME(UNKNOWN)
  return *name = nullptr, CUDA_ERROR_INVALID_VALUE;
}

CUresult cuInit(unsigned flags) {
  ENTER;
  REQUIRE(flags == 0, INVALID_VALUE);
  const int count = setting("FAKE_CUDA_CARDS", 1);
  std::istringstream list(getenv("CUDA_VISIBLE_DEVICES") ? getenv("CUDA_VISIBLE_DEVICES") : "0,1,2,3,4,5,6,7");
  visible.clear();
  for (int card; list >> card && card >= 0 && card < count; list.ignore()) visible.push_back(card);
  return visible.empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { ANSWER(version, setting("FAKE_CUDA_VERSION", 13000)); }
CUresult cuDeviceGetCount(int *count) { ENTER; ANSWER(count, visible.size()); }
CUresult cuDeviceGet(CUdevice *result, int device) { ON_DEVICE; ANSWER(result, device); }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) { ON_DEVICE; ANSWER(bytes, card_memory()); }

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  ON_DEVICE;
  return snprintf(name, size, "Fake card %d (tests only)", visible[device]), CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *address, int size, CUdevice device) {
  ON_DEVICE;
  return snprintf(address, size, "0000:%02X:00.0", 0x3B + visible[device]), CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
  ON_DEVICE;
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: ANSWER(value, setting("FAKE_CUDA_UNITS", 2));
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: ANSWER(value, 256 << 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: ANSWER(value, setting("FAKE_CUDA_CAPABILITY", 90) / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: ANSWER(value, setting("FAKE_CUDA_CAPABILITY", 90) % 10);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: ANSWER(value, most_shared());
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { ON_DEVICE; cards[device].users++; ANSWER(context, &cards[device]); }

// Unlike the real one, this refuses a context that still owns something, so leaks show.
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  ON_DEVICE;
  REQUIRE(cards[device].users > 0, INVALID_CONTEXT);
  return --cards[device].users || poison || !cards[device].owned ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}

CUresult cuCtxSetCurrent(CUcontext context) { ENTER; ANSWER(&current, context); }
CUresult cuCtxSynchronize() { IN_CONTEXT; return drain(); }
CUresult cuMemGetInfo(size_t *free, size_t *total) { IN_CONTEXT; *total = card_memory(); ANSWER(free, *total - current->used); }

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t bytes) {
  IN_CONTEXT;
  REQUIRE(bytes > 0, INVALID_VALUE);
  REQUIRE(current->used + bytes <= card_memory(), OUT_OF_MEMORY);
  *pointer = u64(aligned_alloc(256, (bytes + 255) / 256 * 256));
  current->regions[*pointer] = *pointer + bytes, current->used += bytes, current->owned++;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr pointer) {
  IN_CONTEXT;
  REQUIRE(current->regions.count(pointer), INVALID_VALUE);
  drain();
  current->used -= current->regions[pointer] - pointer, current->regions.erase(pointer), current->owned--;
  return free((void *)pointer), CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) {
  return flags == CU_MEMHOSTALLOC_DEVICEMAP ? cuMemAlloc((CUdeviceptr *)pointer, bytes) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemFreeHost(void *pointer) { return cuMemFree(CUdeviceptr(pointer)); }

CUresult cuMemHostGetDevicePointer(CUdeviceptr *mapped, void *pointer, unsigned flags) {
  IN_CONTEXT;
  REQUIRE(flags == 0 && holds(CUdeviceptr(pointer), 1), INVALID_VALUE);
  ANSWER(mapped, CUdeviceptr(pointer));
}

CUresult cuMemHostRegister(void *pointer, size_t bytes, unsigned) {
  IN_CONTEXT;
  REQUIRE(!touches_registered(u64(pointer), bytes), HOST_MEMORY_ALREADY_REGISTERED);
  registered[u64(pointer)] = bytes;
  return current->owned++, CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *pointer) {
  IN_CONTEXT;
  REQUIRE(registered.erase(u64(pointer)), HOST_MEMORY_NOT_REGISTERED);
  return current->owned--, CUDA_SUCCESS;
}

static CUresult copy(void *to, const void *from, size_t bytes, CUdeviceptr device, u64 host) {
  REQUIRE(holds(device, bytes), INVALID_VALUE);
  REQUIRE(all_registered(host, bytes) || !touches_registered(host, bytes), INVALID_VALUE);
  REQUIRE(!setting("FAKE_CUDA_PINNED_ONLY", 0) || holds(host, bytes) || all_registered(host, bytes), HOST_MEMORY_NOT_REGISTERED);
  if (!drain()) memcpy(to, from, bytes);
  return poison;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) { IN_CONTEXT; return copy((void *)to, from, bytes, to, u64(from)); }
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) { IN_CONTEXT; return copy(to, (void *)from, bytes, from, u64(to)); }

CUresult cuMemsetD32(CUdeviceptr to, unsigned word, size_t count) {
  IN_CONTEXT;
  REQUIRE(to % 4 == 0 && holds(to, 4 * count), INVALID_VALUE);
  return submit([=](bool) { return std::fill_n((unsigned *)to, count, word), true; }), CUDA_SUCCESS;
}

// A cubin is machine code, which the fake cannot run; its caller falls back on PTX.
CUresult cuModuleLoadDataEx(CUmodule *result, const void *image, unsigned count, CUjit_option *options, void **values) {
  IN_CONTEXT;
  REQUIRE(strncmp((const char *)image, "\177ELF", 4), NO_BINARY_FOR_GPU);
  auto module = std::make_unique<CUmod_st>();
  try {
    parse(*module, (const char *)image);
    if (module->target > setting("FAKE_CUDA_CAPABILITY", 90)) throw Refusal{"the PTX's .target is later than the card"};
  } catch (const Refusal &refusal) {
    return refuse(refusal.why, CUDA_ERROR_INVALID_PTX, count, options, values);
  }
  for (auto &variable : module->variables) current->regions[u64(variable.data())] = u64(variable.data() + variable.size());
  for (auto &[name, function] : module->functions) function.context = current;
  current->owned++;
  ANSWER(result, module.release());
}

CUresult cuModuleUnload(CUmodule module) {
  IN_CONTEXT;
  drain();
  for (auto &variable : module->variables) current->regions.erase(u64(variable.data()));
  return delete module, current->owned--, CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  IN_CONTEXT;
  REQUIRE(module->functions.count(name), NOT_FOUND);
  ANSWER(function, &module->functions[name]);
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction function) {
  IN_CONTEXT;
  switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: ANSWER(value, function->max_threads);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: ANSWER(value, function->shared_bytes);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: ANSWER(value, function->local_bytes);
    case CU_FUNC_ATTRIBUTE_NUM_REGS: ANSWER(value, 32);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: ANSWER(value, function->max_dynamic_shared);
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  IN_CONTEXT;
  REQUIRE(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && function->shared_bytes + value <= most_shared(), INVALID_VALUE);
  ANSWER(&function->max_dynamic_shared, value);
}

static CUresult start(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                      unsigned shared, CUstream stream, void **params, void **extra) {
  REQUIRE(function->context == current && !stream, INVALID_HANDLE);
  REQUIRE(gx && gy && gz && gx < 1u << 31 && std::max(gy, gz) < 1 << 16 && !extra, INVALID_VALUE);
  REQUIRE(bx && by && bz && bz <= 64 && u64(bx) * by * bz <= u64(function->max_threads) && int(shared) <= function->max_dynamic_shared, INVALID_VALUE);
  Launch launch{function, {gx, gy, gz}, {bx, by, bz}, shared, std::vector<char>(function->param_bytes)};
  for (auto [offset, size] : function->params) memcpy(&launch.params[offset], *params++, size);
  return submit([=](bool wait) { return run(launch, wait); }), CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                        unsigned shared, CUstream stream, void **params, void **extra) {
  IN_CONTEXT;
  REQUIRE(!function->cooperative, LAUNCH_FAILED);
  return start(function, gx, gy, gz, bx, by, bz, shared, stream, params, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                                   unsigned shared, CUstream stream, void **params) {
  IN_CONTEXT;
  REQUIRE(i64(gx) * gy * gz <= setting("FAKE_CUDA_UNITS", 2), COOPERATIVE_LAUNCH_TOO_LARGE);
  return start(function, gx, gy, gz, bx, by, bz, shared, stream, params, nullptr);
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  IN_CONTEXT;
  REQUIRE(flags == CU_EVENT_DEFAULT, INVALID_VALUE);
  current->owned++;
  ANSWER(event, new CUevent_st);
}

CUresult cuEventDestroy(CUevent event) { IN_CONTEXT; return drain(), delete event, current->owned--, CUDA_SUCCESS; }

CUresult cuEventRecord(CUevent event, CUstream stream) {
  IN_CONTEXT;
  REQUIRE(!stream, INVALID_HANDLE);
  event->recorded = true, event->reached = false;
  return submit([=](bool) { return event->stamp = current->clock, event->reached = true; }), CUDA_SUCCESS;
}

// These are cudaProfiler.h's. With no profiler in the process they do nothing, as on a card.
extern "C" CUresult cuProfilerStart() { IN_CONTEXT; return CUDA_SUCCESS; }
extern "C" CUresult cuProfilerStop() { IN_CONTEXT; return CUDA_SUCCESS; }

// Drivers before CUDA 12.8 have only this version.
#undef cuEventElapsedTime
extern "C" decltype(cuEventElapsedTime_v2) cuEventElapsedTime;
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  IN_CONTEXT;
  REQUIRE(start->recorded && end->recorded, INVALID_HANDLE);
  REQUIRE(start->reached && end->reached, NOT_READY);
  ANSWER(milliseconds, (end->stamp - start->stamp) * 1e-6);
}
