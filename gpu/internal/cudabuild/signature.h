// PTX does not tell a pointer from a long, so the compiler is asked. The mangled
// name of signature<types<decltype(kernel)>::list> holds a number for each of
// the kernel's parameters: 100 times its driver.Class, plus its size.
namespace tensortop {
template <class T, bool = __is_class(T) || __is_union(T)> struct type { static constexpr int code = 200 + sizeof(T); };
template <class T> struct type<T, true> { static constexpr int code = 0; };
template <class T> struct type<T *, false> { static constexpr int code = 100; };
template <> struct type<float, false> { static constexpr int code = 304; };
template <> struct type<double, false> { static constexpr int code = 308; };

template <int...> struct codes {};
template <class> struct types;
template <class... T> struct types<void(T...)> { typedef codes<type<T>::code...> list; };
#ifdef __cpp_noexcept_function_type
template <class... T> struct types<void(T...) noexcept> { typedef codes<type<T>::code...> list; };
#endif
template <class> __global__ void signature() {}
}
