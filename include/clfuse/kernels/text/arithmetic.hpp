// The functions that the operator table names, for each type that a kernel asks for with USE_type.
#pragma once

#include <string_view>

namespace clfuse::detail {

inline constexpr std::string_view arithmetic_source = R"cl(
  // Mask is the signed integer as wide as T. Unlike fmax and fmin, these pass a NaN on.
#define DEFINE_COMMON(T, Mask) \
    DEFINE_ACCESS(T) \
    INLINE T##N choose_##T(boolN c, T##N a, T##N b) { return convert(Mask, c) ? a : b; } \
    INLINE T##N maximum_##T(T##N a, T##N b) { return ((a > b) | (a != a)) ? a : b; } \
    INLINE T##N minimum_##T(T##N a, T##N b) { return ((a < b) | (a != a)) ? a : b; } \
    INLINE T##N sign_##T(T##N a) { return a > (T)0 ? (T##N)1 : a < (T)0 ? (T##N)(-1) : (T##N)0; }

  // A scalar ushort would widen to int, which a product can overflow. Vectors never widen.
#if WIDTH == 1
#define unsigned_factor(x) (1u * (x))
#else
#define unsigned_factor(x) (x)
#endif

  // Arithmetic wraps round, so it runs in the unsigned type U. No division traps: a divisor of 0
  // gives 0, and a signed one of -1 negates.
#define DEFINE_INTEGER(T, Mask, U) \
    DEFINE_COMMON(T, Mask) \
    INLINE T##N add_##T(T##N a, T##N b) { return as(T, (U##N)(as(U, a) + as(U, b))); } \
    INLINE T##N subtract_##T(T##N a, T##N b) { return as(T, (U##N)(as(U, a) - as(U, b))); } \
    INLINE T##N multiply_##T(T##N a, T##N b) { \
      return as(T, (U##N)(unsigned_factor(as(U, a)) * as(U, b))); \
    } \
    INLINE Mask##N traps_##T(T##N b) { return (b == (T)0) | ((b == (T)(-1)) & (b < (T)0)); } \
    INLINE T##N divisor_##T(T##N b) { return traps_##T(b) ? (T##N)1 : b; } \
    INLINE T##N divide_##T(T##N a, T##N b) { \
      return traps_##T(b) ? multiply_##T(a, b) : a / divisor_##T(b); \
    } \
    INLINE T##N remainder_##T(T##N a, T##N b) { return a % divisor_##T(b); } \
    INLINE Mask##N rounded_up_##T(T##N rest, T##N b) { \
      return (rest != (T)0) & ((rest ^ b) < (T)0); \
    } \
    INLINE T##N floor_divide_##T(T##N a, T##N b) { \
      return subtract_##T(divide_##T(a, b), \
                          rounded_up_##T(remainder_##T(a, b), b) ? (T##N)1 : (T##N)0); \
    } \
    INLINE T##N mod_##T(T##N a, T##N b) { \
      const T##N rest = remainder_##T(a, b); \
      return rounded_up_##T(rest, b) ? add_##T(rest, b) : rest; \
    } \
    INLINE T##N shift_left_##T(T##N a, T##N b) { \
      return as(U, b) < (U)(8 * sizeof(T)) ? as(T, (U##N)(as(U, a) << as(U, b))) : (T##N)0; \
    } \
    INLINE T##N shift_right_##T(T##N a, T##N b) { \
      return as(U, b) < (U)(8 * sizeof(T)) ? a >> b : a < (T)0 ? (T##N)(-1) : (T##N)0; \
    } \
    INLINE T##N pow_##T(T##N a, T##N b) { \
      T##N result = ((b < (T)0) & (abs(a) != (U)1)) ? (T##N)0 : (T##N)1; \
      for (U##N rest = as(U, b); !every(convert(int, rest == (U)0)); rest >>= (U)1) { \
        result = (rest & (U)1) != (U)0 ? multiply_##T(result, a) : result; \
        a = multiply_##T(a, a); \
      } \
      return result; \
    }

  // floor_divide divides out the exact remainder first: floor(a / b) is one too large whenever the
  // quotient rounds up to an integer. For small exponents pow multiplies, which is far quicker than
  // the built-in and more accurate; no lane's result depends on its neighbours.
#define DEFINE_FLOATING(T, Mask) \
    DEFINE_COMMON(T, Mask) \
    INLINE T##N zero_if_nan_##T(T##N a) { return a != a ? (T##N)0 : a; } \
    INLINE Mask##N rounded_up_##T(T##N rest, T##N b) { \
      return (rest != 0) & ((rest < 0) != (b < 0)); \
    } \
    INLINE T##N mod_##T(T##N a, T##N b) { \
      const T##N rest = fmod(a, b); \
      return rounded_up_##T(rest, b) ? rest + b : rest == 0 ? copysign(rest, b) : rest; \
    } \
    INLINE T##N floor_divide_##T(T##N a, T##N b) { \
      const T##N rest = fmod(a, b); \
      const T##N whole = rint((a - rest) / b) - (rounded_up_##T(rest, b) ? (T##N)1 : (T##N)0); \
      return b == 0 ? a / b : whole == 0 ? copysign(whole, a / b) : whole; \
    } \
    INLINE T##N pow_##T(T##N a, T##N b) { \
      const Mask##N is_small = (b == 2) | (b == 3) | (b == 4); \
      const T##N product = a * a * (b == 2 ? (T##N)1 : b == 3 ? a : a * a); \
      if (every(convert(int, is_small))) return product; \
      return is_small ? product : pow(a, b); \
    } \
    INLINE T##N softplus_##T(T##N a) { return maximum_##T(a, 0) + log1p_##T(exp_##T(-fabs(a))); }

#define exp_double exp
#define expm1_double expm1
#define log_double log
#define log1p_double log1p
#define tanh_double tanh
#define erf_double erf
#define erfc_double erfc

#define USE_char DEFINE_INTEGER(char, char, uchar)
#define USE_uchar DEFINE_INTEGER(uchar, char, uchar)
#define USE_short DEFINE_INTEGER(short, short, ushort)
#define USE_ushort DEFINE_INTEGER(ushort, short, ushort)
#define USE_int DEFINE_INTEGER(int, int, uint)
#define USE_uint DEFINE_INTEGER(uint, int, uint)
#define USE_long DEFINE_INTEGER(long, long, ulong)
#define USE_ulong DEFINE_INTEGER(ulong, long, ulong)
#define USE_float DEFINE_FLOATING(float, int)
#define USE_double DEFINE_FLOATING(double, long)
)cl";

}  // namespace clfuse::detail
