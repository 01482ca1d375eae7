// Pooling of NHWC images, as reductions over their windows.
#pragma once

#include <limits>

#include "clfuse/expr/generators.hpp"
#include "clfuse/expr/reductions.hpp"
#include "clfuse/expr/windows.hpp"

namespace clfuse {

struct PoolOptions {
  Pair window{2, 2};
  Pair stride = window;
  Padding padding{};           ///< Less than the window, so that every window holds a pixel.
  bool ceil_mode = false;      ///< Keeps a last window that hangs over the edge.
  bool count_padding = false;  ///< Whether an average divides by the padding in its window too.
};

namespace detail {

inline Sliding pool_sliding(const char* operation, const Shape& input, int axis,
                            const PoolOptions& options) {
  const auto& [window, stride, padding, rounds_up, unused] = options;
  const Sliding sliding = axis == 1 ? Sliding{input[1],    window.height,  stride.height, 1,
                                              padding.top, padding.bottom, rounds_up}
                                    : Sliding{input[2],     window.width,  stride.width, 1,
                                              padding.left, padding.right, rounds_up};
  sliding.check(operation, input);
  if (std::max(sliding.before, sliding.after) >= sliding.taps || sliding.extent == 0) {
    fail({operation, ": a window would lie wholly in the padding: window ", sliding.taps,
          ", padding ", sliding.before, " and ", sliding.after, ", input ", input});
  }
  return sliding;
}

/// How many taps of each window an average divides by.
inline auto counted_taps(const Context& context, const Sliding& sliding, bool count_padding) {
  const std::int64_t low = count_padding ? 0 : sliding.before;
  const std::int64_t high = sliding.before + sliding.extent + (count_padding ? sliding.after : 0);
  return let(arange(context, sliding.count()) * sliding.stride, [&](const auto& start) {
    return minimum(start + sliding.taps, high) - maximum(start, low);
  });
}

}  // namespace detail

/// The largest value in each window. A NaN wins.
template <Expression X>
auto max_pool2d(const X& input, const PoolOptions& options = {}) {
  using T = std::conditional_t<FloatingElement<element_t<X>>, float, element_t<X>>;
  const auto x = detail::as_image(input);
  const T lowest = std::numeric_limits<T>::has_infinity
                       ? static_cast<T>(-std::numeric_limits<T>::infinity())
                       : std::numeric_limits<T>::lowest();
  const auto fill = detail::make_scalar<detail::tree_t<X>::node.type>("max_pool2d", x.context(),
                                                                      detail::Number(lowest));
  return max<4, 5>(detail::windows(x, detail::pool_sliding("max_pool2d", x.shape(), 1, options),
                                   detail::pool_sliding("max_pool2d", x.shape(), 2, options),
                                   fill));
}

/// The mean of each window. Integers give float.
template <Expression X>
auto avg_pool2d(const X& input, const PoolOptions& options = {}) {
  using Real = typename detail::Blend<X>::Real;
  const auto x = detail::as_image(input);
  const detail::Sliding down = detail::pool_sliding("avg_pool2d", x.shape(), 1, options);
  const detail::Sliding across = detail::pool_sliding("avg_pool2d", x.shape(), 2, options);
  const auto taps = [&](const detail::Sliding& sliding) {
    return unsqueeze<1>(
        cast<Real>(detail::counted_taps(x.context(), sliding, options.count_padding)));
  };
  const auto mean = sum<4, 5>(detail::windows(cast<Real>(x), down, across)) /
                    (unsqueeze<1>(taps(down)) * taps(across));
  return detail::make_node<detail::Convert<detail::op::retype, detail::Blend<X>::type>>({}, mean);
}

/// Over whole images: [batch, 1, 1, channels].
auto global_avg_pool2d(const Expression auto& x) {
  return mean<1, 2>(detail::as_image(x), keepdims);
}
auto global_max_pool2d(const Expression auto& x) {
  return max<1, 2>(detail::as_image(x), keepdims);
}

}  // namespace clfuse
