/* The numbers of one of BLAS's precisions, and the names that belong to it. */

#define PASTE(one, other) one##other
#define JOIN(one, other) PASTE(one, other)
#define OWN(name) JOIN(PUBLIC(), JOIN(LETTER, blas_##name))

#if IS_COMPLEX
typedef Real _Complex Scalar;
#define SCALAR_OF(real, imaginary) __builtin_complex((Real)(real), (Real)(imaginary))
#define CONJUGATE(number) (~(Scalar)(number))
#else
typedef Real Scalar;
#define SCALAR_OF(real, imaginary) (real)
#define CONJUGATE(number) (number)
#endif

/* Vectors and unrolling would only make it slower to compile. */
#define SCALAR_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
