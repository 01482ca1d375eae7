// The messages for mistakes that types can show.
//
// Each check is a function of its own, and its caller carries on with a stand-in. The compiler then
// prints the one message, and no errors that only follow from it.
#pragma once

#include <bit>

#include "clfuse/graph/axes.hpp"

namespace clfuse::detail {

template <bool in_range, bool distinct>
void check_axes() {
  static_assert(in_range, "axis out of range: it must be from -rank to rank - 1");
  static_assert(!in_range || distinct, "an axis is named twice");
}

/// An axis as users name it, counted from the end instead.
constexpr int from_end(int axis, int rank) {
  if (axis < -rank || axis >= rank) return 0;
  return axis < 0 ? -1 - axis : rank - 1 - axis;
}

template <int rank, int... axes>
struct Axes {
  static constexpr AxisSet set = (0U | ... | (1U << from_end(axes, rank)));
  static constexpr bool in_range = ((axes >= -rank && axes < rank) && ...);
  static constexpr bool valid = in_range && count_of(set) == sizeof...(axes);
  static void check() { check_axes<in_range, valid>(); }
};

template <int rank>
void check_rank() {
  static_assert(rank <= max_rank, "rank too high: a tensor has at most 8 axes");
}

template <bool takes_type, bool floating, bool has_common_type>
void check_operand_type() {
  static_assert(takes_type || !floating, "this operator takes integers or bool; use cast<T>(x)");
  static_assert(takes_type || floating, "this operator does not take bool; use cast<T>(x)");
  static_assert(has_common_type,
                "no type holds both uint64_t and a signed integer; use cast<T>(x)");
}

template <bool writable, bool rank_fits, bool type_fits>
void check_assignment() {
  static_assert(writable,
                "assign: the target is read-only; only a non-const tensor, and its slices, flips, "
                "permutations and reshapes, can be written");
  static_assert(!writable || rank_fits, "assign: the value has more axes than the target");
  static_assert(!writable || !rank_fits || type_fits,
                "assign: this would drop a fraction or narrow to bool; use cast<T>(x)");
}

}  // namespace clfuse::detail
