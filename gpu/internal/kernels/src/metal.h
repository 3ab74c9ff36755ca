// The kernels' dialect in Metal's language. prelude.h says what each word means. The driver includes metal_stdlib.
// Names are taken from namespace metal one by one, so that none of its others can clash with a kernel's.

using metal::float4;
using metal::half4;
using metal::uint2;
using metal::uint4;

using metal::fabs;
using metal::fma;
using metal::fmax;
using metal::fmin;
using metal::rint;
using metal::precise::exp;
using metal::precise::log;
using metal::precise::rsqrt;
using metal::precise::tanh;

// Without the attribute, a kernel of many registers may be allowed fewer threads than it needs.
#define KERNEL(resident) [[kernel, max_total_threads_per_threadgroup(THREADS)]] void
#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL device
#define LOCAL threadgroup
#define PRIVATE thread
#define SHARED(type, name) threadgroup __attribute__((aligned(16))) type name
#define BARRIER() metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup)
#define QUAD(x, y, z, w) float4(x, y, z, w)
#define WORDS(x, y, z, w) uint4(x, y, z, w)
#define restrict

// Parameters with no [[buffer(n)]] are numbered in their order.
#define SCALAR(type) constant type &
#define WITH_IDS , u32 thread_index [[thread_position_in_threadgroup]], u32 group_index [[threadgroup_position_in_grid]]
#define WITH_THREAD , u32 thread_index
#define AND_THREAD , thread_index
#define THREAD thread_index
#define GROUP group_index

typedef unsigned short u16;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;

typedef float floats;
#define EACH(function, v) QUAD(function(v.x), function(v.y), function(v.z), function(v.w))

DEVICE float as_float(u32 bits) { return as_type<float>(bits); }
DEVICE u32 as_uint(float v) { return as_type<u32>(v); }
DEVICE int min(int a, int b) { return a < b ? a : b; }
DEVICE i64 min(i64 a, i64 b) { return a < b ? a : b; }

// Metal has no erf. These are fits of erf(x) / x below 1, and of log erfc from
// there to 4, where erf rounds to 1. With an exact exp they are within 3 ULP.
DEVICE float erf(float x) {
  const float s = x * x, a = fabs(x) > 4.0f ? 4.0f : fabs(x);
  if (a < 1.0f) {
    const float high = -0.0268543257f + s * (0.00518930638f + s * (-0.000801880752f + s * 7.88234199e-05f));
    return x * (1.12837917f + s * (-0.376126269f + s * (0.112835974f + s * high)));
  }
  const float high = -0.100534064f + a * (0.0205827466f + a * (-0.00262814834f + a * 0.000153269933f));
  const float y = 1.0f - exp(-0.000754846046f + a * (-1.12537588f + a * (-0.641048614f + a * high)));
  return x < 0.0f ? -y : y;
}
