// What convolution and pooling share: their options, and an image seen as its windows.
#pragma once

#include <concepts>

#include "clfuse/expr/views.hpp"
#include "clfuse/graph/window_rules.hpp"

namespace clfuse {

/// A number for each of an image's two axes. As in PyTorch, one number serves both.
struct Pair {
  Integer height = 1;
  Integer width = 1;

  constexpr Pair() = default;
  constexpr Pair(std::integral auto both) : Pair(both, both) {}
  constexpr Pair(Integer down, Integer across) : height(down), width(across) {}
};

/// As in PyTorch, one number serves all sides, and two serve both ends of each axis.
struct Padding {
  Integer top, left, bottom, right;

  constexpr Padding() = default;
  constexpr Padding(std::integral auto all) : Padding(all, all) {}
  constexpr Padding(Integer down, Integer across) : Padding(down, across, down, across) {}
  constexpr Padding(Integer above, Integer before, Integer below, Integer after)
      : top(above), left(before), bottom(below), right(after) {}
};

namespace detail {

template <bool has_rank>
void check_image() {
  static_assert(
      has_rank,
      "images are [batch, height, width, channels], and weights [outputs, height, width, inputs]");
}

/// Checks that x is an image, and stands in one for it if not.
template <Expression X>
auto as_image(const X& x) {
  check_image<rank<X> == 4>();
  if constexpr (rank<X> == 4) {
    return hold(x);
  } else {
    return reshape(x, 1, 1, 1, -1);
  }
}

/// The type in which an image's pixels are blended, and that of the result.
template <Expression X>
struct Blend {
  static constexpr Type type = FloatingElement<element_t<X>> ? tree_t<X>::node.type : Type::float32;
  using Real = HostType<computed_as(type)>;
};

/// [batch, height, width, ...] as [batch, windows down, windows across, ..., taps down, taps
/// across]. Padding reads as `fill`, or as 0.
template <Expression X, Expression... Fill>
auto windows(const X& x, const Sliding& down, const Sliding& across, const Fill&... fill) {
  constexpr int axes = rank<X>;
  constexpr AxisSet height = 1U << (axes - 2), width = 1U << (axes - 3);
  const auto padded = make_node<Apply<op::pad, Kind::pad, width>>(
      across.padded(), make_node<Apply<op::pad, Kind::pad, height>>(down.padded(), x, fill...),
      fill...);
  return make_node<View<Kind::window, axes + 2, width << 1>>(
      across.windows(), make_node<View<Kind::window, axes + 1, height>>(down.windows(), padded));
}

}  // namespace detail
}  // namespace clfuse
