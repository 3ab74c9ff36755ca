// The dialect that every kernel is written in: C that compiles as OpenCL C 1.2,
// as CUDA C++ and as Metal. A quad is four neighbouring values, as floats.

// Metal asks for more than the others, and metal.h, which comes first, defines its whole dialect.
#ifndef __METAL_VERSION__
// PRIVATE marks a pointer or an array parameter that refers to a thread's own variables.
#define PRIVATE
// SCALAR is the type of a kernel's parameter that is not a buffer. It is read-only.
#define SCALAR(type) type
// WITH_IDS ends a kernel's parameters. WITH_THREAD ends those of a function
// that reads THREAD, and AND_THREAD the arguments of a call to one.
#define WITH_IDS
#define WITH_THREAD
#define AND_THREAD
#endif

#ifdef __OPENCL_VERSION__

#define KERNEL(resident) __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED(type, name) __local type name __attribute__((aligned(16)))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD ((u32)get_local_id(0))
#define GROUP ((u32)get_group_id(0))
#define QUAD(x, y, z, w) ((float4)(x, y, z, w))
#define WORDS(x, y, z, w) ((uint4)(x, y, z, w))

typedef ushort u16;
typedef uint u32;
typedef long i64;
typedef ulong u64;

// EACH applies a function of `floats` to every element of a quad.
typedef float4 floats;
#define EACH(function, v) function(v)

#elif !defined(__METAL_VERSION__)

// resident is the number of groups that must fit a multiprocessor's registers.
#define KERNEL(resident) extern "C" __global__ __launch_bounds__(THREADS, resident) void
#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED(type, name) __shared__ __align__(16) type name
#define BARRIER() __syncthreads()
#define THREAD threadIdx.x
#define GROUP blockIdx.x
#define QUAD make_float4
#define WORDS make_uint4
#define restrict __restrict__
#define INFINITY __int_as_float(0x7f800000)
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define rsqrt rsqrtf
#define as_float __uint_as_float
#define as_uint __float_as_uint

typedef unsigned short u16;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;

typedef float floats;
#define EACH(function, v) QUAD(function(v.x), function(v.y), function(v.z), function(v.w))

DEVICE float4 operator+(float4 a, float4 b) { return QUAD(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w); }
DEVICE float4 operator-(float4 a, float4 b) { return QUAD(a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w); }
DEVICE float4 operator*(float4 a, float4 b) { return QUAD(a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w); }

#endif

#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

DEVICE float4 splat(float v) { return QUAD(v, v, v, v); }
DEVICE float total(float4 v) { return (v.x + v.y) + (v.z + v.w); }
DEVICE float largest(float4 v) { return fmax(fmax(v.x, v.y), fmax(v.z, v.w)); }

DEVICE void unpack(PRIVATE float *to, float4 v) { to[0] = v.x, to[1] = v.y, to[2] = v.z, to[3] = v.w; }
