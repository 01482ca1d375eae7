// Checks the arguments of each view, and turns them into its node's numbers.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfuse/graph/shape_rules.hpp"

namespace clfuse::detail {

/// As NumPy's begin:end:step: negative bounds count from the end, and bounds are clamped.
inline Numbers slice_numbers(std::int64_t extent, std::int64_t begin, std::int64_t end,
                             std::int64_t step) {
  if (step == 0) fail({"slice: the step must not be 0: begin ", begin, ", end ", end});
  step = std::clamp(step, -max_elements, max_elements);
  const std::int64_t lowest = step > 0 ? 0 : -1;
  for (std::int64_t* bound : {&begin, &end}) {
    *bound = std::clamp(*bound < 0 ? *bound + extent : *bound, lowest, extent + lowest);
  }
  const std::int64_t span = std::max<std::int64_t>(step > 0 ? end - begin : begin - end, 0);
  const std::int64_t count = divide_up(span, step > 0 ? step : -step);
  return {count > 0 ? begin : 0, count, count > 1 ? step : 1};
}

/// One extent may be -1, and is then inferred.
inline Numbers reshape_numbers(const Shape& from, const Shape& to) {
  AxisSet open = 0;
  for (int axis = 0; axis < to.rank(); ++axis) open |= to.from_end(axis) == -1 ? 1U << axis : 0;
  if (count_of(open) > 1) fail({"reshape: only one extent may be -1: ", to});
  const std::int64_t known = checked("reshape", with_extent(to, open, 1)).elements();
  if (open != 0 && known == 0) fail({"reshape: -1 is ambiguous beside an extent of 0: ", to});
  const Shape result = open != 0 ? with_extent(to, open, from.elements() / known) : to;
  if (result.elements() != from.elements()) {
    fail({"reshape: element counts differ: from ", from, " to ", to});
  }
  return result;
}

inline Numbers broadcast_numbers(const Shape& from, const Shape& to) {
  if (!broadcasts_to(from, checked("broadcast_to", to))) {
    fail({"broadcast_to: shapes do not broadcast: from ", from, " to ", to});
  }
  return to;
}

/// Puts the input `offset` elements into an axis of `extent` elements.
inline Numbers placement_numbers(std::int64_t offset, std::int64_t extent) {
  return {-offset, extent, 1};
}

inline Numbers pad_numbers(std::int64_t extent, std::int64_t before, std::int64_t after) {
  if (std::min(before, after) < 0 || std::max(before, after) > max_elements) {
    fail({"pad: amounts must be from 0 to 2^59: before ", before, ", after ", after});
  }
  return placement_numbers(before, before + extent + after);
}

inline Shape concatenated_shape(std::initializer_list<Shape> parts, int axis) {
  Shape result = with_extent(*parts.begin(), 1U << axis, 0);
  for (const Shape& part : parts) {
    if (with_extent(part, 1U << axis, result.from_end(axis)) != result) {
      fail({"concat: extents differ outside axis ", part.rank() - 1 - axis, ": ", *parts.begin(),
            " and ", part});
    }
    result.set_from_end(axis, result.from_end(axis) + part.from_end(axis));
    checked("concat", result);
  }
  return result;
}

}  // namespace clfuse::detail
