"""Tries CUDA as it is written on a card, for realcard.py: a small kernel for each header, flag, instruction and directive."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from realcard_trial import Trial

BUDGET_SECONDS = 55

RELU = "// tensortop: op relu\n// tensortop: shape 8192\n// tensortop: require n % 512 == 0, n > 0\n"
LAUNCH = "// tensortop: grid n / 256\n// tensortop: block 256\n"
HELPERS = "__device__ float relu(float v) { return v < 0 ? 0 : v; }\n__device__ int place() { return blockIdx.x * 256 + threadIdx.x; }\n"
PLAIN = "__global__ void run(const float *x, float *y, int n) { y[place()] = relu(x[place()]); }\n"
ROW_SUMS = "// tensortop: op reduce-sum-1\n// tensortop: shape 64x1000\n// tensortop: require inner == 1\n// tensortop: grid outer\n"

CUB = """// tensortop: block 128
// tensortop: call sums<128>(x, y, len)
#include <cub/block/block_reduce.cuh>
template <int THREADS> __global__ void sums(const float *x, float *y, int len) {
  using Reduce = cub::BlockReduce<float, THREADS>;
  __shared__ typename Reduce::TempStorage storage;
  float sum = 0;
  for (int i = threadIdx.x; i < len; i += THREADS) sum += x[blockIdx.x * len + i];
  sum = Reduce(storage).Sum(sum);
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}
"""
GROUPS = """// tensortop: block 32
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;
__global__ void run(const float *x, float *y, int outer, int len, int inner) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  float sum = 0;
  for (int i = warp.thread_rank(); i < len; i += 32) sum += x[blockIdx.x * len + i];
  sum = cg::reduce(warp, sum, cg::plus<float>());
  if (warp.thread_rank() == 0) y[blockIdx.x] = sum;
}
"""
GRID_SYNC = """// tensortop: scratch t f32[n]
// tensortop: call mirrored(x, t, y, n)
#include <cooperative_groups.h>
__global__ void mirrored(const float *x, float *t, float *y, int n) {
  t[n - 1 - place()] = relu(x[n - 1 - place()]);
  cooperative_groups::this_grid().sync();
  y[place()] = t[place()];
}
"""
BARRIER = """#include <cooperative_groups.h>
#include <cuda/barrier>
#pragma nv_diag_suppress static_var_with_dynamic_init
__global__ void run(const float *x, float *y, int n) {
  __shared__ float staged[256];
  __shared__ cuda::barrier<cuda::thread_scope_block> arrived;
  auto block = cooperative_groups::this_thread_block();
  if (block.thread_rank() == 0) init(&arrived, block.size());
  block.sync();
  cuda::memcpy_async(block, staged, x + blockIdx.x * 256, sizeof staged, arrived);
  arrived.arrive_and_wait();
  y[place()] = relu(staged[threadIdx.x]);
}
"""
TRAITS = """#include <type_traits>
namespace {
template <class T> __global__ void typed(const T *x, T *y) {
  static_assert(std::is_same_v<T, float>);
  y[place()] = relu(x[place()]);
}
}
// tensortop: call typed<float>(x, y)
"""
LARGE_SHARED = """// tensortop: shared 96 << 10
extern __shared__ float staged[];
__global__ void run(const float *x, float *y, int n) {
  staged[24000 + threadIdx.x] = x[place()];
  __syncthreads();
  y[place() ^ 1] = relu(staged[24000 + (threadIdx.x ^ 1)]);
}
"""
FLAGS = """// tensortop: flags -gencode arch=compute_75,code=sm_75 --generate-code=arch=compute_{capability},code=[sm_{capability},compute_{capability}]
// tensortop: flags -O3 --use_fast_math -std=c++17 -Xptxas -v,-O3 -Xcompiler -Wall --expt-relaxed-constexpr -maxrregcount 64 -lcuda
"""
CLUSTER = """#include <cooperative_groups.h>
__global__ void __cluster_dims__(2, 1, 1) run(const float *x, float *y, int n) {
  __shared__ float staged[256];
  auto cluster = cooperative_groups::this_cluster();
  staged[threadIdx.x] = x[place() ^ 256];
  cluster.sync();
  y[place()] = relu(cluster.map_shared_rank(staged, cluster.block_rank() ^ 1)[threadIdx.x]);
  cluster.sync();
}
"""
WGMMA_KERNEL = r"""// tensortop: op matmul
// tensortop: dtype f16, f16, f32
// tensortop: shape 128x64x32
// tensortop: require m % 64 == 0, k % 16 == 0, n % 8 == 0, m * n > 0
#include <cstdint>
#include <cuda_fp16.h>
// Shared memory holds 8 by 8 matrices, 128 bytes apart along k and 256 along the other axis.
__device__ int packed(int row, int k) { return row / 8 * 128 + k / 8 * 64 + row % 8 * 8 + k % 8; }
__device__ uint64_t descriptor(const half *tile) { return (__cvta_generic_to_shared(tile) & 0x3FFFF) >> 4 | 8ull << 16 | 16ull << 32; }
__global__ void product(const half *a, const half *b, float *c, int k, int n) {
  __shared__ __align__(128) half as[64 * 16], bs[8 * 16];
  const int t = threadIdx.x, top = blockIdx.y * 64, left = blockIdx.x * 8;
  float d[4] = {};
  for (int at = 0; at < k; at += 16) {
    for (int i = t; i < 64 * 16; i += 128) as[packed(i / 16, i % 16)] = a[(top + i / 16) * k + at + i % 16];
    bs[packed(t % 8, t / 8)] = b[(at + t / 8) * n + left + t % 8];
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    asm volatile("{ .reg .pred adding; setp.eq.u32 adding, 0, 0; wgmma.fence.sync.aligned;\n"
                 "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, adding, 1, 1, 0, 0;\n"
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(descriptor(as)), "l"(descriptor(bs)) : "memory");
    __syncthreads();
  }
  for (int i = 0; i < 4; i++) c[(top + t / 32 * 16 + t % 32 / 4 + i / 2 * 8) * n + left + t % 4 * 2 + i % 2] = d[i];
}
"""
WGMMA = WGMMA_KERNEL + "// tensortop: grid n / 8, m / 64\n// tensortop: block 128\n// tensortop: call product(a, b, c, k, n)\n"
WGMMA_HOST = WGMMA_KERNEL + "void run(const half *a, const half *b, float *c, int m, int k, int n) { product<<<dim3(n / 8, m / 64), 128>>>(a, b, c, k, n); }\n"
TMA_KERNEL = r"""#include <cuda.h>
__global__ void tiled(const __grid_constant__ CUtensorMap map, float *y) {
  __shared__ __align__(128) float tile[256];
  __shared__ __align__(8) unsigned long long arrived;
  const unsigned to = __cvta_generic_to_shared(tile), barrier = __cvta_generic_to_shared(&arrived);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async.shared::cta;" ::"r"(barrier) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 1024;" ::"r"(barrier) : "memory");
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                 ::"r"(to), "l"(&map), "r"(0), "r"(blockIdx.x * 8), "r"(barrier) : "memory");
  }
  __syncthreads();
  for (unsigned done = 0; !done;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }" : "=r"(done) : "r"(barrier) : "memory");
  y[place()] = relu(tile[threadIdx.x]);
}
"""
TMA_HOST = """void run(const float *x, float *y, int n) {
  CUtensorMap map;
  const cuuint64_t sizes[] = {32, cuuint64_t(n / 32)}, strides[] = {32 * sizeof(float)};
  const cuuint32_t box[] = {32, 8}, steps[] = {1, 1};
  if (cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, (void *)x, sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                             CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS)
    tiled<<<n / 256, 256>>>(map, y);
}
"""
SETUP = """// tensortop: scratch t f32[n]
// tensortop: setup negate(x, t)
// tensortop: call finish(t, y)
__global__ void negate(const float *x, float *t) { t[place()] = -x[place()]; }
__global__ void finish(const float *t, float *y) { y[place()] = relu(-t[place()]); }
"""
# The kernel spoils its scratch, so a second call is right only if the value is set again.
SCRATCH_VALUE = """// tensortop: scratch scale f32[n] = 1
// tensortop: call scaled(x, scale, y)
__global__ void scaled(const float *x, float *scale, float *y) {
  y[place()] = relu(x[place()]) * scale[place()];
  scale[place()] = 7;
}
"""
OFFSETS = """// tensortop: grid n / 512
// tensortop: block 256
// tensortop: call run(x, y, n / 2)
// tensortop: call run(x + n / 2, y + n / 2, n / 2)
"""
SECTIONS = """// tensortop: kernel forwards
// tensortop: call run(x, y, n)
// tensortop: kernel backwards
// tensortop: call backwards(x, y, n)
__global__ void backwards(const float *x, float *y, int n) { y[n - 1 - place()] = relu(x[n - 1 - place()]); }
"""


@dataclass
class Sample:
    name: str
    text: str
    # The end of the device's detail, which names the compiler, must have these words.
    built: str = ""
    oldest: int = 0
    newest: int = 1000
    needs_nvcc: bool = False
    results: int = 1


def samples(capability: int) -> list[Sample]:
    relu = RELU + LAUNCH + HELPERS
    return [
        Sample("cub", ROW_SUMS + CUB, "nvcc", needs_nvcc=True),
        Sample("tma", RELU + HELPERS + TMA_KERNEL + TMA_HOST, "nvcc", 90, needs_nvcc=True),
        Sample("wgmma-host", WGMMA_HOST, "nvcc", 90, 90, needs_nvcc=True),
        Sample("wgmma-nvcc", WGMMA + "// tensortop: flags --nvcc\n", "for sm_90a", 90, 90, needs_nvcc=True),
        Sample("traits", relu + TRAITS, "nvcc", needs_nvcc=True),
        Sample("barrier", relu + BARRIER, oldest=70),
        Sample("groups", ROW_SUMS + GROUPS),
        Sample("grid-sync", relu + GRID_SYNC, oldest=60),
        Sample("cluster", relu + CLUSTER, oldest=90),
        Sample("wgmma", WGMMA, "for sm_90a", 90, 90),
        Sample("large-shared", relu + LARGE_SHARED, oldest=80),
        Sample("flags", relu + FLAGS.format(capability=capability) + PLAIN, oldest=75),
        Sample("older-arch", relu + "// tensortop: flags -arch sm_75\n" + PLAIN, "for sm_75", 80),
        Sample("setup", relu + SETUP),
        Sample("scratch-value", relu + SCRATCH_VALUE),
        Sample("offsets", RELU + OFFSETS + HELPERS + PLAIN),
        Sample("sections", relu + SECTIONS + PLAIN, results=2),
    ]


def run(trial: Trial) -> None:
    deadline = time.monotonic() + BUDGET_SECONDS
    has_nvcc = any(shutil.which(nvcc) for nvcc in (os.environ.get("CUDACXX", "nvcc"), "/usr/local/cuda/bin/nvcc"))

    def left() -> float:
        return max(0.0, deadline - time.monotonic())

    def measure(sample: Sample) -> None:
        results = trial.results(f"written-{sample.name}", [trial.write(f"written-{sample.name}.cu", sample.text)], left())
        details = [f"{result['status']} on {result['device']['detail']}" for result in results]
        right = [detail for detail in details if detail.startswith("ok ") and sample.built in detail]
        trial.judge(f"written-{sample.name}-result", len(right) == sample.results, "; ".join(details) or "no result")

    def refuse(name: str, text: str, words: str) -> None:
        trial.step(f"written-{name}", [trial.binary, "run", trial.write(f"written-{name}.cu", text)], left(), 3, words)

    def explain_nvcc() -> None:
        found = trial.document("written-explain", ["explain", "--max-time=1s", trial.write("written-explained.cu", RELU + LAUNCH + HELPERS + TRAITS)], left())
        explanation = found.get("explanations", [{}])[0]
        trial.judge("written-explain-lines", any(one["line"] for one in explanation.get("code") or []), str(explanation.get("missing")))

    # The test driver interprets only common instructions, cannot serve a host function, and should not wait for nvcc.
    fit_for_small = ("large-shared", "flags", "setup", "scratch-value", "offsets", "sections")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        tasks = []
        for sample in samples(trial.capability):
            if not sample.oldest <= trial.capability <= sample.newest or (sample.needs_nvcc and not has_nvcc) or (trial.small and sample.name not in fit_for_small):
                trial.log(f"- written-{sample.name}: skipped, it needs another card, or nvcc")
            else:
                tasks.append(pool.submit(measure, sample))
        if trial.capability >= 90 and not trial.small:
            tasks.append(pool.submit(refuse, "tma-call", RELU + LAUNCH + "// tensortop: call tiled(x, y)\n" + HELPERS + TMA_KERNEL, "cuTensorMapEncodeTiled"))
            tasks.append(pool.submit(refuse, "cluster-grid", RELU + "// tensortop: grid 3\n// tensortop: block 256\n" + HELPERS + CLUSTER, "no multiple"))
        if has_nvcc and not trial.small:
            tasks.append(pool.submit(explain_nvcc))
        for task in tasks:
            task.result()
