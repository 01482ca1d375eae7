// Sums of floats, in a work-item's registers, whose bits do not depend on the order of the terms.
#pragma once

#include <string_view>

namespace clfuse::detail {

inline constexpr int most_binned_terms = 1 << 30;
inline constexpr int binned_sum_bytes = 48;  ///< For each lane, at most.

/// The binary places are divided into bins of 32, at fixed powers of two. A sum keeps the BINS from
/// its largest term's down, and adds the terms' digits in each apart. As nothing carries from bin
/// to bin, it makes no difference when a bin drops out. Each lane is on its own.
inline constexpr std::string_view binned_sum_source = R"cl(
#define BITS_float uint
#define BITS_double ulong
#define Bits JOIN(BITS_, Term)
  typedef VECTOR(Term) TermN;
  typedef VECTOR(Bits) BitsN;

  enum { TERM_BITS = 8 * sizeof(Term), DIGITS = TERM_BITS / 32 + 1, BINS = DIGITS + 1 };
  enum { FRACTION_BITS = TERM_BITS == 64 ? 52 : 23, BIAS = TERM_BITS == 64 ? 1023 : 127 };
  // Makes one bin of the places from 2^-20 to 2^11, so that the top bin seldom changes.
  enum { SKEW = 21 };

  typedef struct {
    longN bin[BINS];  // the top one first
    TermN special;    // the sum of the terms that are not finite
    intN top;         // the number of the top bin
  } Sum;

  INLINE Sum empty_sum(void) {
    Sum sum;
    UNROLLED for (int k = 0; k < BINS; ++k) sum.bin[k] = 0;
    sum.special = 0;
    sum.top = 0;
    return sum;
  }

  INLINE void reach_bin(Sum* sum, const intN bin) {
    if (every(bin <= sum->top)) return;
    const longN rise = convert(long, max(bin, sum->top) - sum->top);
    UNROLLED for (int k = BINS - 1; k >= 0; --k) {
      longN moved = 0;
      UNROLLED for (int from = 0; from < BINS; ++from) {
        if (from <= k) moved = rise == k - from ? sum->bin[from] : moved;
      }
      sum->bin[k] = moved;
    }
    sum->top = max(bin, sum->top);
  }

  INLINE void add_term(Sum* sum, const TermN term) {
    const BitsN bits = as(Bits, term), top_bit = (Bits)1 << (TERM_BITS - 1);
    const intN exponent = convert(int, (bits & ~top_bit) >> FRACTION_BITS);
    const intN place = max(exponent, (intN)1) + SKEW;
    const BitsN mantissa = bits << (TERM_BITS - 1 - FRACTION_BITS) |
                           convert(Bits, min(exponent, (intN)1)) << (TERM_BITS - 1);
    const BitsN shift = convert(Bits, place & 31), rest = mantissa << shift << 1;
    const uintN digits[3] = {convert(uint, mantissa >> (TERM_BITS - 1 - shift)),
                             convert(uint, rest >> (TERM_BITS - 32)), convert(uint, rest)};
    reach_bin(sum, place >> 5);
    const intN depth = sum->top - (place >> 5);
    const longN minus = -convert(long, bits >> (TERM_BITS - 1));
    UNROLLED for (int k = 0; k < BINS; ++k) {
      uintN digit = 0;
      UNROLLED for (int j = 0; j < DIGITS; ++j) if (j <= k) digit =
          depth == k - j ? digits[j] : digit;
      sum->bin[k] += (convert(long, digit) ^ minus) - minus;
    }
    sum->special += fabs(term) < INFINITY ? (TermN)0 : term;
  }

  INLINE void add_sum(Sum* sum, Sum other) {
    reach_bin(sum, other.top);
    reach_bin(&other, sum->top);
    UNROLLED for (int k = 0; k < BINS; ++k) sum->bin[k] += other.bin[k];
    sum->special += other.special;
  }

  INLINE TermN power_of_two(const intN exponent) {
    return as(Term, convert(Bits, exponent + BIAS) << FRACTION_BITS);
  }

  INLINE TermN value_of(const Sum* sum) {
    longN whole = 0;
    UNROLLED for (int k = BINS - 1; k >= 0; --k) whole = sum->bin[k] + (whole >> 32);
    // The digits of the size have one sign, and so cannot cancel as they are rounded.
    const longN minus = whole >> 63;
    longN carry = 0;
    TermN size = 0;
    UNROLLED for (int k = BINS - 1; k >= 0; --k) {
      carry = (sum->bin[k] ^ minus) - minus + (carry >> 32);
      size = size * 0x1p-32f + (k > 0 ? convert(Term, convert(uint, carry)) : convert(Term, carry));
    }
    // In two steps, since the unit may be beyond the range of normal numbers.
    const intN unit = 32 * sum->top - SKEW - BIAS;
    size = size * power_of_two(unit >> 1) * power_of_two(unit - (unit >> 1));
    const TermN value = as(Term, as(Bits, size) | convert(Bits, minus) << (TERM_BITS - 1));
    return sum->special == 0 ? value : sum->special == sum->special ? sum->special : (TermN)NAN;
  }
)cl";

}  // namespace clfuse::detail
