// What Metal's compiler knows before any header, in terms of C++ for OpenCL, which has the same
// address spaces and no double. Also what the code that compile.py adds to a source needs.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define device __global
#define threadgroup __local
#define thread __private
#define vertex __kernel
#define fragment __kernel
#pragma GCC poison ray_data object_data threadgroup_imageblock

typedef unsigned char uchar, uint8_t;
typedef unsigned short ushort, uint16_t;
typedef unsigned uint, uint32_t;
typedef unsigned long ulong, uint64_t, size_t;
typedef int int32_t;
typedef long int64_t;
typedef struct reserved quad, complex, imaginary, llong, ullong;

template <class To, class From> To as_type(From v) { return __builtin_astype(v, To); }

namespace metaltest {

template <class T, int n> using vector = T __attribute__((ext_vector_type(n)));

// make stands for a vector's constructors.
template <class V, class... T> V make(T... v) { return V{decltype(+V{}.x)(v)...}; }
template <class V, class T> V make(T v) { return (V)(v); }
template <class V, class T, int n> V make(vector<T, n> v) { return __builtin_convertvector(v, V); }

// Type gives what a parameter points to, and that type's MTLDataType. 1 is a struct.
template <class T> struct Type { enum { code = 1, size = sizeof(T), alignment = alignof(T) }; };
template <class T> struct Type<__global T> : Type<T> {};
template <class T> struct Type<const __global T> : Type<T> {};
template <class T> struct Type<__constant T> : Type<T> {};
template <class T> struct Type<const __constant T> : Type<T> {};
template <class T> struct Type<__local T> : Type<T> {};
template <class T, int n> struct Type<vector<T, n>> { enum { code = Type<T>::code + n - 1, size = sizeof(vector<T, n>), alignment = size }; };
#define METALTEST_TYPE(T, value) template <> struct Type<T> { enum { code = value, size = sizeof(T), alignment = size }; };
METALTEST_TYPE(float, 3) METALTEST_TYPE(half, 16) METALTEST_TYPE(int, 29) METALTEST_TYPE(uint, 33) METALTEST_TYPE(short, 37) METALTEST_TYPE(ushort, 41)
METALTEST_TYPE(char, 45) METALTEST_TYPE(uchar, 49) METALTEST_TYPE(bool, 53) METALTEST_TYPE(long, 81) METALTEST_TYPE(ulong, 85)

struct Ids {
  uint thread_position_in_threadgroup[3], threadgroup_position_in_grid[3], threads_per_threadgroup[3], threadgroups_per_grid[3];
  uint thread_position_in_grid[3], threads_per_grid[3], thread_index_in_threadgroup[3];
};

extern "C" void metaltest_kernel(const __constant char *name, const __constant char *symbol, ulong sharedBytes, ulong mostThreads);
extern "C" void metaltest_parameter(const __constant char *name, ulong type, ulong index, ulong writable, ulong dataType, ulong size, ulong alignment);
extern "C" void metaltest_barrier();

}  // namespace metaltest

#define METALTEST_VECTORS(T) \
  typedef T T##2 __attribute__((ext_vector_type(2))), T##3 __attribute__((ext_vector_type(3))), T##4 __attribute__((ext_vector_type(4))); \
  namespace metal { using ::T##2, ::T##3, ::T##4; }
METALTEST_VECTORS(float) METALTEST_VECTORS(half) METALTEST_VECTORS(int) METALTEST_VECTORS(uint) METALTEST_VECTORS(ushort)
#define float2(...) metaltest::make<float2>(__VA_ARGS__)
#define float4(...) metaltest::make<float4>(__VA_ARGS__)
#define half4(...) metaltest::make<half4>(__VA_ARGS__)
#define uint2(...) metaltest::make<uint2>(__VA_ARGS__)
#define uint4(...) metaltest::make<uint4>(__VA_ARGS__)
