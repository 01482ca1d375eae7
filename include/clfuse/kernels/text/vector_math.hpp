// Fast float exponentials, logarithms and error functions for CPU drivers.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// OpenCL C for exp_float, expm1_float, tanh_float, log_float, log1p_float, erf_float and
/// erfc_float, each floatN -> floatN: branch-free code for CPU drivers if OWN_MATH is 1, and the
/// driver's built-ins if it is 0.
///
/// The text before it defines OWN_MATH, INLINE, the types floatN, intN and uintN (scalars or
/// vectors), and as_ and convert_ macros for those types.
///
/// The functions keep OpenCL's full-profile bounds for every float, whether or not a * b + c is
/// contracted. They need what CPUs give: correctly rounded division, and no reassociation (so no
/// -cl-fast-relaxed-math).
///
/// The coefficients are minimax fits of the function's relative error, by Lawson's reweighted least
/// squares on 2000 Chebyshev nodes, rounded to float one at a time with the rest fitted again:
///
///   function          form                            interval          fit error
///   exp(r)            1 + r P4(r)                     |r| <= ln(2) / 2  9.2e-8
///   expm1(r)          r + r^2 P4(r)                   |r| <= ln(2) / 2  1.4e-8
///   tanh(r)           r (1 + r^2 P1(r^2))             |r| <= ln(2) / 4  5.5e-8
///   2 atanh(s)        2 s + s^3 P2(s^2)               |s| <= 0.1716     8.1e-10
///   erf(x)            x P4(x^2) / (1 + x^2 Q4(x^2))   |x| <= 3.9        2.7e-7
///   exp(x^2) erfc(x)  (1 + x P2(x)) / (1 + x Q3(x))   0 <= x <= 10.1    4.2e-7
inline constexpr std::string_view vector_math_source = R"cl(
#if OWN_MATH
  // Adding ROUNDER rounds to an integer k, and leaves the exponent of 2^k in the low bits.
#define ROUNDER (0x1.8p23f + 127)

  // One instruction each, and unlike min and max they are sure to pass a NaN in x on.
  INLINE floatN at_most(floatN x, float limit) { return x > limit ? limit : x; }
  INLINE floatN at_least(floatN x, float limit) { return x < limit ? limit : x; }

  // x - k ln(2). The first part of ln(2) is short enough for its product to be exact.
  INLINE floatN minus_ln2_times(floatN x, floatN k) {
    return x - k * 0.693359375f + k * 2.12194440e-4f;
  }

  // factor * exp(r) * 2^k, where rounded = k + ROUNDER. Applying 2^k in halves lets the result
  // overflow or become denormal.
  INLINE floatN scaled_exp(floatN factor, floatN r, floatN rounded) {
    floatN p = 0.16667648f + r * (0.041897826f + r * 0.008289707f);
    p = 1.0f + r * (0.9999997f + r * (0.4999915f + r * p));
    uintN both = as_uintN(rounded) + 127, first = both >> 1;
    return factor * p * as_floatN(first << 23) * as_floatN((both - first) << 23);
  }

  INLINE floatN exp_float(floatN x) {
    x = at_most(at_least(x, -104.0f), 89.0f);
    floatN rounded = x * M_LOG2E_F + ROUNDER;
    return scaled_exp(1.0f, minus_ln2_times(x, rounded - ROUNDER), rounded);
  }

  INLINE floatN expm1_float(floatN x) {
    floatN a = at_most(at_least(x, -18.0f), 89.0f);
    floatN rounded = a * M_LOG2E_F + (ROUNDER - 1);  // 2^k may overflow where the result does not.
    floatN r = minus_ln2_times(a, rounded - (ROUNDER - 1));
    floatN p = 0.041667443f + r * (0.008366251f + r * 0.0013869938f);
    p = r + r * r * (0.49999997f + r * (0.16666546f + r * p));
    floatN half_scale = as_floatN(as_uintN(rounded) << 23);
    return fabs(x) < 0x1p-24f ? x : 2.0f * (half_scale * p + (half_scale - 0.5f));
  }

  // The addition theorem on x = r + k ln(2) / 2, as tanh(k ln(2) / 2) = (2^k - 1) / (2^k + 1).
  INLINE floatN tanh_float(floatN x) {
    x = at_most(at_least(x, -10.0f), 10.0f);
    floatN rounded = x * (2 * M_LOG2E_F) + ROUNDER;
    floatN r = x - (rounded - ROUNDER) * (M_LN2_F / 2), z = r * r;
    floatN t = r * (1.0f + z * (-0.33331272f + z * 0.13110636f));
    floatN scale = as_floatN(as_uintN(rounded) << 23);
    floatN sum = 1.0f + scale, difference = 1.0f - scale;
    return (t * sum - difference) / (sum - t * difference);
  }

  // The bits k << 23 for which x / 2^k lies between sqrt(1/2) and sqrt(2).
  INLINE uintN log_exponent(floatN x) { return (as_uintN(x) - 0x3f3504f3u) & 0xff800000u; }

  // log(x), given x = (1 + f) / 2^k, from log(1 + f) = 2 atanh(s). Subtracting k ln(2), where
  // adding would be natural, keeps log1p(-0) negative.
  INLINE floatN reduced_log(floatN x, floatN f, intN k) {
    floatN s = f / (2.0f + f), z = s * s;
    floatN p = 0.66666776f + z * (0.39977577f + z * 0.29871053f);
    floatN y = f - s * (f - z * p);
    y = y - convert_floatN(k) * M_LN2_F;
    y = x < INFINITY ? y : x;
    y = x == 0.0f ? -INFINITY : y;
    return x < 0.0f ? as_floatN((uintN)~0u) : y;  // Choosing this NaN is a single OR.
  }

  INLINE floatN log_float(floatN x) {
    intN denormal = x < FLT_MIN;  // Then its bits, read as an integer, are x * 2^149.
    floatN normal = denormal ? convert_floatN(as_intN(x)) : x;
    uintN exponent = log_exponent(normal);
    floatN f = as_floatN(as_uintN(normal) - exponent) - 1.0f;
    return reduced_log(x, f, (denormal ? (intN)149 : 0) - (as_intN(exponent) >> 23));
  }

  INLINE floatN log1p_float(floatN x) {
    uintN exponent = log_exponent(1.0f + x);
    // f = x / 2^k - (1 - 1 / 2^k) keeps the low bits of x that 1 + x drops.
    floatN offset = 1.0f - 0.5f * as_floatN(as_uint(2.0f) - exponent);
    floatN f = as_floatN(as_uintN(x) - exponent) - offset;
    return reduced_log(1.0f + x, f, -(as_intN(exponent) >> 23));
  }

  // Past 3.9 the quotient stays fixed, so the result grows into the clamp and is exactly 1 or -1.
  INLINE floatN erf_float(floatN x) {
    floatN z = at_most(x * x, 3.9f * 3.9f);
    floatN p = 0.0669298f + z * (0.008397869f + z * 0.00030025348f);
    p = 1.1283789f + z * (0.31047443f + z * p);
    floatN q = 0.024384659f + z * (0.0021158876f + z * 1.756715e-5f);
    q = 1.0f + z * (0.6084759f + z * (0.16218145f + z * q));
    return at_most(at_least(x * p / q, -1.0f), 1.0f);
  }

  INLINE floatN erfc_float(floatN x) {
    floatN a = at_most(fabs(x), 10.1f);
    floatN p = 1.0f + a * (1.022378f + a * (0.4767913f + a * 0.095889784f));
    floatN q = 1.0f + a * (2.1507385f + a * (1.9038922f + a * (0.8445162f + a * 0.16998014f)));
    // exp would magnify the rounding of a * a, so square the top 12 bits exactly and add the rest.
    floatN top = as_floatN(as_uintN(a) & 0xfffff000u);
    floatN rounded = ROUNDER - a * a * M_LOG2E_F;
    floatN r = minus_ln2_times(-top * top, rounded - ROUNDER) - (a - top) * (a + top);
    floatN y = scaled_exp(p / q, r, rounded);
    return x < 0.0f ? 2.0f - y : y;
  }
#undef ROUNDER
#else
#define exp_float exp
#define expm1_float expm1
#define tanh_float tanh
#define log_float log
#define log1p_float log1p
#define erf_float erf
#define erfc_float erfc
#endif
)cl";

}  // namespace clfuse::detail
