// Prints tensors and expressions as nested lists.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <vector>

#include "clfuse/expr/tensor.hpp"

namespace clfuse {
namespace detail {

/// Prints the block of `axis` and the axes after it that starts at element `first`.
template <class Traits, Element T>
void print_block(std::basic_ostream<char, Traits>& out, const std::vector<T>& values,
                 const Shape& shape, int axis, std::int64_t first) {
  constexpr std::int64_t most_elements = 1000, edge = 3;
  if (axis == shape.rank()) {
    const T value = values[static_cast<std::size_t>(first)];
    out << +value;  // Bytes as numbers, and half as float.
    return;
  }
  const std::int64_t extent = shape[axis];
  const bool elides = shape.elements() > most_elements && extent > 2 * edge;
  out << '[';
  for (std::int64_t at = 0; at < extent; ++at) {
    if (at > 0 && axis + 1 == shape.rank()) out << ", ";
    if (at > 0 && axis + 1 < shape.rank())
      out << ",\n" << std::string(static_cast<std::size_t>(axis) + 1, ' ');
    if (elides && at == edge) {
      out << "...";
      at = extent - edge - 1;
    } else {
      print_block(out, values, shape, axis + 1, first * extent + at);
    }
  }
  out << ']';
}

}  // namespace detail

/// Waits for the elements. Of more than 1000, shows the three at each end of each axis.
template <class Traits, Expression E>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const E& e) {
  if (e.size() == 0) return out << "[]";
  detail::print_block(out, e.to_vector(), e.shape(), 0, 0);
  return out;
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const Shape& shape) {
  return out << detail::join({shape});
}

}  // namespace clfuse
