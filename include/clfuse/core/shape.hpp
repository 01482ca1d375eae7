// The extents of a tensor or an expression.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>

#include "clfuse/core/error.hpp"

namespace clfuse {

inline constexpr int max_rank = 8;

/// An integer of any type, so that shapes and options take a mix of them without narrowing.
struct Integer {
  std::int64_t value = 0;

  constexpr Integer() = default;
  template <std::signed_integral T>
  constexpr Integer(T number) : value(number) {}
  /// Values past the largest int64_t saturate, and are then refused or clamped like any other.
  template <std::unsigned_integral T>
  constexpr Integer(T number)
      : value(std::uint64_t{number} >> 63 != 0 ? std::numeric_limits<std::int64_t>::max()
                                               : static_cast<std::int64_t>(number)) {}
  constexpr operator std::int64_t() const { return value; }
};

/// Up to max_rank extents, outermost first.
class Shape {
 public:
  constexpr Shape() = default;
  constexpr Shape(std::initializer_list<Integer> extents) {
    if (extents.size() > max_rank) detail::fail({"shape: at most 8 axes: got ", extents.size()});
    for (const Integer extent : extents) extents_[rank_++] = extent;
  }

  static constexpr Shape filled(int rank, std::int64_t extent) {
    Shape shape;
    while (shape.rank_ < rank) shape.extents_[shape.rank_++] = extent;
    return shape;
  }

  constexpr int rank() const { return rank_; }
  constexpr std::size_t size() const { return static_cast<std::size_t>(rank_); }
  constexpr const std::int64_t* data() const { return extents_; }
  constexpr const std::int64_t* begin() const { return extents_; }
  constexpr const std::int64_t* end() const { return extents_ + rank_; }
  /// A negative axis counts from the end.
  constexpr std::int64_t operator[](Integer axis) const {
    if (axis < -rank_ || axis >= rank_)
      detail::fail({"shape: no axis ", axis.value, " in ", *this});
    return extents_[axis < 0 ? axis + rank_ : axis.value];
  }

  /// The extent `axis` places before the last. As in broadcasting, missing axes have extent 1.
  constexpr std::int64_t from_end(int axis) const {
    return axis < rank_ ? extents_[rank_ - 1 - axis] : 1;
  }
  constexpr void set_from_end(int axis, std::int64_t extent) {
    extents_[rank_ - 1 - axis] = extent;
  }

  constexpr std::int64_t elements() const {
    std::int64_t count = 1;
    for (const std::int64_t extent : *this) count *= extent;
    return count;
  }

  constexpr bool operator==(const Shape&) const = default;

 private:
  std::int64_t extents_[max_rank] = {};
  int rank_ = 0;
};

namespace detail {

/// Leaves room to multiply any offset by an element's size.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 59;

/// Refuses negative extents, and those whose product (leaving zeros aside) would overflow.
inline const Shape& checked(const char* operation, const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail({operation, ": extents must not be negative: ", shape});
    if (extent > 1 && (__builtin_mul_overflow(count, extent, &count) || count > max_elements)) {
      fail({operation, ": extents overflow, the limit is 2^59 elements: ", shape});
    }
  }
  return shape;
}

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return divide_up(a, b) * b; }

}  // namespace detail
}  // namespace clfuse
