// What kernels expect of the C and C++ libraries, which NVRTC leaves out. It
// stands in for every standard header, and nvcc too includes most of it unasked.
#ifndef TENSORTOP_STANDARD_H
#define TENSORTOP_STANDARD_H

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t, ushort;
typedef int int32_t;
typedef unsigned uint32_t, uint;
typedef unsigned long ulong;
// The toolkit's own headers make these long long under NVRTC.
typedef long long int64_t, intptr_t;
typedef unsigned long long uint64_t, uintptr_t;
typedef ptrdiff_t ssize_t;

// As in cuda.h, to a kernel.
typedef struct alignas(64) CUtensorMap_st {
  unsigned long long opaque[16];
} CUtensorMap;

#define INFINITY (1.0f / 0.0f)
#define HUGE_VALF INFINITY
#define HUGE_VAL (1.0 / 0.0)
#define NAN (0.0f / 0.0f)
#define CUDART_INF_F INFINITY
#define CUDART_NAN_F NAN
#define CUDART_PI_F 3.141592654f
#define FLT_MAX 3.402823466e+38f
#define FLT_MIN 1.175494351e-38f
#define FLT_EPSILON 1.192092896e-7f
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
#define CHAR_BIT 8
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define LLONG_MAX 9223372036854775807ll
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX LLONG_MAX
#define UINT64_MAX 18446744073709551615ull
#define SIZE_MAX UINT64_MAX
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LN2 0.69314718055994530942
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#ifndef NULL
#define NULL nullptr
#endif

namespace std {
// One to a declaration, as C++14 wants.
using ::int8_t; using ::uint8_t; using ::int16_t; using ::uint16_t; using ::int32_t; using ::uint32_t; using ::int64_t; using ::uint64_t;
using ::intptr_t; using ::uintptr_t; using ::size_t; using ::ptrdiff_t; using ::printf; using ::memcpy; using ::memset; using ::abs;
using ::fabs; using ::fmax; using ::fmin; using ::fma; using ::fmod; using ::floor; using ::ceil; using ::round; using ::trunc;
using ::copysign; using ::isnan; using ::isinf; using ::isfinite; using ::sqrt; using ::pow; using ::exp; using ::exp2; using ::expm1;
using ::log; using ::log2; using ::log1p; using ::sin; using ::cos; using ::tan; using ::tanh; using ::erf; using ::erfc;

template <class T> __device__ constexpr const T &min(const T &a, const T &b) { return b < a ? b : a; }
template <class T> __device__ constexpr const T &max(const T &a, const T &b) { return a < b ? b : a; }
template <class T> __device__ constexpr const T &clamp(const T &v, const T &low, const T &high) { return v < low ? low : high < v ? high : v; }
template <class T> __device__ void swap(T &a, T &b) {
  T was = a;
  a = b;
  b = was;
}

template <class T> struct numeric_limits;
#define TENSORTOP_LIMITS(T, least, lowest_, most, step, endless)         \
  template <> struct numeric_limits<T> {                                 \
    __device__ static constexpr T min() { return least; }                \
    __device__ static constexpr T lowest() { return lowest_; }           \
    __device__ static constexpr T max() { return most; }                 \
    __device__ static constexpr T epsilon() { return step; }             \
    __device__ static constexpr T infinity() { return endless; }         \
  };
TENSORTOP_LIMITS(float, FLT_MIN, -FLT_MAX, FLT_MAX, FLT_EPSILON, INFINITY)
TENSORTOP_LIMITS(double, DBL_MIN, -DBL_MAX, DBL_MAX, DBL_EPSILON, HUGE_VAL)
TENSORTOP_LIMITS(int, INT_MIN, INT_MIN, INT_MAX, 0, 0)
TENSORTOP_LIMITS(unsigned, 0, 0, UINT_MAX, 0, 0)
}

#endif
