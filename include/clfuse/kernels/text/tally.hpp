// Sums that atomics can add in any order: integers, and floats in fixed point, scaled to the
// largest.
#pragma once

#include <string_view>

namespace clfuse::detail {

inline constexpr std::string_view tally_source = R"cl(
  // The largest term's top bit goes HEADROOM bits below the sign: room for 2^32 terms.
  enum { LIMBS = FLOATING ? 2 + sizeof(Term) / 4 : (sizeof(Term) + 3) / 4 };
  enum { HEADROOM = 32, POINT = 32 * LIMBS - 1 - HEADROOM, EXPONENT_BIAS = 2048 };
  enum { HAS_NAN = 1, HAS_INFINITY = 2, HAS_MINUS_INFINITY = 4 };

  // A tally's words lie far apart, so that neighbouring work-items reach neighbouring words.
  enum { EXPONENT = LIMBS, SPECIALS, TALLY_WORDS = FLOATING ? LIMBS + 2 : LIMBS };
  typedef struct {
    global uint* first;
    size_t stride;
  } Tally;
#define PART_OF(tally, k) (tally).first[(k) * (tally).stride]

  typedef struct {
    uint exponent, specials, limb[4];
  } Sum;

  INLINE void clear(const Tally tally) {
    UNROLLED for (int k = 0; k < TALLY_WORDS; ++k) PART_OF(tally, k) = 0;
  }

  INLINE void add_limbs(const Tally tally, const uint* limbs) {
    ulong carry = 0;
    UNROLLED for (int k = 0; k < LIMBS; ++k) {
      carry += limbs[k];
      if ((uint)carry != 0) carry += atomic_add(&PART_OF(tally, k), (uint)carry);
      carry >>= 32;
    }
  }

  // The tallies of one sum must have one exponent.
  INLINE void collect(Sum* sum, const Tally tally) {
    ulong carry = 0;
    UNROLLED for (int k = 0; k < LIMBS; ++k) {
      carry += (ulong)sum->limb[k] + PART_OF(tally, k);
      sum->limb[k] = (uint)carry;
      carry >>= 32;
    }
    if (FLOATING) {
      sum->exponent = PART_OF(tally, EXPONENT);
      sum->specials |= PART_OF(tally, SPECIALS);
    }
  }

  INLINE bool is_zero(const Sum* sum) {
    return (sum->specials | sum->limb[0] | sum->limb[1] | sum->limb[2] | sum->limb[3]) == 0;
  }

#if FLOATING
  INLINE void negate(uint* limbs) {
    uint carry = 1;
    UNROLLED for (int k = 0; k < LIMBS; ++k) {
      limbs[k] = ~limbs[k] + carry;
      carry &= limbs[k] == 0;
    }
  }

  INLINE void note_scale(const Tally tally, const Term term) {
    if (isfinite(term)) {
      if (term != 0) atomic_max(&PART_OF(tally, EXPONENT), (uint)(ilogb(term) + 1 + EXPONENT_BIAS));
    } else {
      atomic_or(&PART_OF(tally, SPECIALS), isnan(term) ? HAS_NAN
                                           : term > 0  ? HAS_INFINITY
                                                       : HAS_MINUS_INFINITY);
    }
  }

  // The power of two that the top limb counts in.
  INLINE int top_unit(const uint exponent) {
    return (int)exponent - EXPONENT_BIAS - POINT + 32 * (LIMBS - 1);
  }

  INLINE void add_term(const Tally tally, const Term term) {
    if (term == 0 || !isfinite(term)) return;
    uint limbs[4];
    Term rest = ldexp(fabs(term), -top_unit(PART_OF(tally, EXPONENT)));
    UNROLLED for (int k = LIMBS - 1; k >= 0; --k) {
      limbs[k] = rest;
      rest = (rest - limbs[k]) * 0x1p32f;
    }
    if (term < 0) negate(limbs);
    add_limbs(tally, limbs);
  }

  INLINE Term plus_sum(const Term old, Sum sum) {
    if (sum.specials != 0)
      return old + (sum.specials == HAS_INFINITY         ? INFINITY
                    : sum.specials == HAS_MINUS_INFINITY ? -INFINITY
                                                         : NAN);
    const bool negative = (int)sum.limb[LIMBS - 1] < 0;
    if (negative) negate(sum.limb);
    Term value = 0;
    UNROLLED for (int k = 0; k < LIMBS; ++k) value = value * 0x1p-32f + sum.limb[k];
    return old + ldexp(negative ? -value : value, top_unit(sum.exponent));
  }
#else
  INLINE void note_scale(const Tally tally, const Term term) {}

  INLINE void add_term(const Tally tally, const Term term) {
    const uint limbs[2] = {(uint)term, (uint)((ulong)term >> 32)};
    add_limbs(tally, limbs);
  }

  INLINE Term plus_sum(const Term old, const Sum sum) {
    return old + upsample(sum.limb[1], sum.limb[0]);
  }
#endif
)cl";

}  // namespace clfuse::detail
