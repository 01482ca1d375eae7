// The reference for reads and writes through indices, in the library's spellings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>

#include "support/host_array.hpp"

namespace test {

/// Indices that are out of range along a short axis, even if cut to 32 bits or negated.
inline const Dims wild_indices{1'000'000, -1'000'000, std::int64_t{1} << 32,
                               std::numeric_limits<std::int64_t>::min(),
                               std::numeric_limits<std::int64_t>::max()};

/// The element of x at `at`, but at `index` along an axis; 0 if there is none.
inline double element_along(const HostArray& x, std::size_t axis, Dims at, double index) {
  const auto extent = static_cast<double>(x.shape[axis]);
  if (index < -extent || index >= extent) return 0;
  at[axis] = static_cast<std::int64_t>(index < 0 ? index + extent : index);
  return x[at];
}

template <int named>
HostArray take_along(const HostArray& x, const HostArray& indices) {
  const std::size_t axis = x.axis(named);
  Dims shape = indices.shape;
  for (std::size_t other = 0; other < shape.size(); ++other) {
    if (other != axis && shape[other] == 1) shape[other] = x.shape[other];
  }
  return tabulate(shape, [&](const Dims& at) { return element_along(x, axis, at, indices[at]); });
}

template <int named>
HostArray take(const HostArray& x, const HostArray& indices) {
  const std::size_t axis = x.axis(named);
  Dims shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return tabulate(shape, [&](Dims at) {
    const auto first = at.begin() + axis, last = first + std::ssize(indices.shape);
    const double index = indices[Dims(first, last)];
    at.insert(at.erase(first, last), 0);
    return element_along(x, axis, at, index);
  });
}

/// `target` after `element = combine(element, value)` for each index in turn. `view` is the view of
/// `counting(target.shape)` that is written.
template <int axis>
HostArray scattered(HostArray target, const HostArray& view, HostArray indices,
                    const HostArray& source, const std::function<double(double, double)>& combine) {
  if (indices.shape.size() == 1) {
    indices.shape.assign(view.shape.size(), 1);
    indices.shape[view.axis(axis)] = std::ssize(indices.values);
  }
  const HostArray cells = take_along<axis>(view + 1, indices) - 1;  // -1 for a bad index.
  for (std::size_t i = 0; i < cells.values.size(); ++i) {
    if (cells.values[i] < 0) continue;
    double& element = target.values.at(static_cast<std::size_t>(cells.values[i]));
    element = combine(element, source[coordinates(cells.shape, i)]);
  }
  return target;
}

/// Checks that the next wait reports a bad index, and that the one after it does not.
inline void check_one_report() {
  CHECK_THROWS_WITH(context().finish(), Catch::Matchers::ContainsSubstring("out of range"));
  CHECK_NOTHROW(context().finish());
}

}  // namespace test
