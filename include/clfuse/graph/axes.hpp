// Sets of axes and maps between them.
//
// Below the typed interface an axis is counted from the end: 0 is the last one. Broadcasting aligns
// shapes at their ends, so it then leaves every axis its number.
#pragma once

#include <cstdint>

#include "clfuse/core/shape.hpp"

namespace clfuse::detail {

/// One bit for each axis.
using AxisSet = unsigned;

constexpr AxisSet all_axes(int rank) { return (1U << rank) - 1; }
constexpr bool contains(AxisSet set, int axis) { return (set >> axis & 1U) != 0; }

/// Says, for each axis of one shape, which axis of another it becomes. Four bits an axis.
struct AxisMap {
  /// The axis becomes none: its extent is 1.
  static constexpr int dropped = 15;
  std::uint32_t packed = 0xffff'ffff;

  static constexpr AxisMap identity(int rank) { return AxisMap{0x7654'3210}.only(all_axes(rank)); }

  constexpr int operator[](int axis) const {
    return axis == dropped ? dropped : static_cast<int>(packed >> 4 * axis & 15U);
  }
  constexpr void set(int axis, int becomes) {
    packed = (packed & ~(15U << 4 * axis)) | static_cast<std::uint32_t>(becomes) << 4 * axis;
  }

  /// Drops the axes outside `kept`.
  constexpr AxisMap only(AxisSet kept) const {
    std::uint32_t spread = ~kept & 0xffU;  // each bit moves to the foot of its own four
    spread = (spread | spread << 12) & 0x000f'000fU;
    spread = (spread | spread << 6) & 0x0303'0303U;
    spread = (spread | spread << 3) & 0x1111'1111U;
    return {packed | spread * 15U};
  }

  /// This map followed by `next`.
  constexpr AxisMap then(AxisMap next) const {
    AxisMap result;
    for (int axis = 0; axis < max_rank; ++axis) result.set(axis, next[(*this)[axis]]);
    return result;
  }

  constexpr AxisMap inverse() const {
    AxisMap result;
    for (int axis = 0; axis < max_rank; ++axis) {
      if ((*this)[axis] != dropped) result.set((*this)[axis], axis);
    }
    return result;
  }

  /// What the axes of `from` become.
  constexpr AxisSet image(AxisSet from = all_axes(max_rank)) const {
    AxisSet result = 0;
    for (int axis = 0; axis < max_rank; ++axis) {
      if (contains(from, axis) && (*this)[axis] != dropped) result |= 1U << (*this)[axis];
    }
    return result;
  }

  /// Maps the axes of `from` to those of `to`, in order. The two sets are of one size.
  constexpr void pair_up(AxisSet from, AxisSet to) {
    for (; from != 0; from &= from - 1, to &= to - 1) {
      set(__builtin_ctz(from), __builtin_ctz(to));
    }
  }

  constexpr bool operator==(const AxisMap&) const = default;
};

constexpr int count_of(AxisSet set) { return __builtin_popcount(set); }

}  // namespace clfuse::detail
