// What nvcc declares in all CUDA code, and clang does not. These are templates, so other declarations take precedence.
#if defined(__CUDA__) && __cplusplus >= 201103L
#pragma clang system_header

#include <math.h>
#include <type_traits>

#define __ENZYME_EXTREME(name, order)                                                                                  \
  template <class __A, class __B,                                                                                      \
            class __R = typename std::enable_if<std::is_arithmetic<__A>::value && std::is_arithmetic<__B>::value,      \
                                                decltype(__A() + __B())>::type>                                        \
  __host__ __R name(__A __a, __B __b) {                                                                                \
    return __R(__a) order __R(__b) || __b != __b ? __R(__a) : __R(__b);                                                \
  }
__ENZYME_EXTREME(max, >)
__ENZYME_EXTREME(min, <)
#undef __ENZYME_EXTREME

// Loads and stores with cache hints move a value as the words of its size.
template <class __T>
struct __enzyme_in_words : std::enable_if<sizeof(__T) <= 16 && sizeof(__T) == alignof(__T), __T> {};

#define __ENZYME_LOAD(hint)                                                                                            \
  template <class __T> __device__ typename __enzyme_in_words<__T>::type __ld##hint(const __T *__from) {                \
    unsigned __w[4];                                                                                                   \
    if (sizeof(__T) == 1)                                                                                              \
      asm volatile("ld.global." #hint ".u8 %0, [%1];" : "=r"(__w[0]) : "l"(__from) : "memory");                        \
    else if (sizeof(__T) == 2)                                                                                         \
      asm volatile("ld.global." #hint ".u16 %0, [%1];" : "=r"(__w[0]) : "l"(__from) : "memory");                       \
    else if (sizeof(__T) == 4)                                                                                         \
      asm volatile("ld.global." #hint ".b32 %0, [%1];" : "=r"(__w[0]) : "l"(__from) : "memory");                       \
    else if (sizeof(__T) == 8)                                                                                         \
      asm volatile("ld.global." #hint ".v2.b32 {%0,%1}, [%2];" : "=r"(__w[0]), "=r"(__w[1]) : "l"(__from) : "memory"); \
    else                                                                                                               \
      asm volatile("ld.global." #hint ".v4.b32 {%0,%1,%2,%3}, [%4];"                                                   \
                   : "=r"(__w[0]), "=r"(__w[1]), "=r"(__w[2]), "=r"(__w[3])                                            \
                   : "l"(__from)                                                                                       \
                   : "memory");                                                                                        \
    __T __value;                                                                                                       \
    __builtin_memcpy(&__value, __w, sizeof __value);                                                                   \
    return __value;                                                                                                    \
  }

#define __ENZYME_STORE(hint)                                                                                           \
  template <class __T> __device__ void __st##hint(__T *__to, typename __enzyme_in_words<__T>::type __value) {          \
    unsigned __w[4] = {};                                                                                              \
    __builtin_memcpy(__w, &__value, sizeof __value);                                                                   \
    if (sizeof(__T) == 1)                                                                                              \
      asm volatile("st.global." #hint ".u8 [%0], %1;" ::"l"(__to), "r"(__w[0]) : "memory");                            \
    else if (sizeof(__T) == 2)                                                                                         \
      asm volatile("st.global." #hint ".u16 [%0], %1;" ::"l"(__to), "r"(__w[0]) : "memory");                           \
    else if (sizeof(__T) == 4)                                                                                         \
      asm volatile("st.global." #hint ".b32 [%0], %1;" ::"l"(__to), "r"(__w[0]) : "memory");                           \
    else if (sizeof(__T) == 8)                                                                                         \
      asm volatile("st.global." #hint ".v2.b32 [%0], {%1,%2};" ::"l"(__to), "r"(__w[0]), "r"(__w[1]) : "memory");      \
    else                                                                                                               \
      asm volatile("st.global." #hint ".v4.b32 [%0], {%1,%2,%3,%4};" ::"l"(__to), "r"(__w[0]), "r"(__w[1]),            \
                   "r"(__w[2]), "r"(__w[3])                                                                            \
                   : "memory");                                                                                        \
  }

// clang-format off
__ENZYME_LOAD(ca) __ENZYME_LOAD(cg) __ENZYME_LOAD(cs) __ENZYME_LOAD(lu) __ENZYME_LOAD(cv)
__ENZYME_STORE(wb) __ENZYME_STORE(cg) __ENZYME_STORE(cs) __ENZYME_STORE(wt)
// clang-format on
#undef __ENZYME_LOAD
#undef __ENZYME_STORE
#endif
