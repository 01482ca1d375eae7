// Resizing of NHWC images, from the pixels around each sampling point.
#pragma once

#include <cstdint>

#include "clfuse/expr/generators.hpp"
#include "clfuse/expr/indexing.hpp"
#include "clfuse/expr/reductions.hpp"
#include "clfuse/expr/windows.hpp"

namespace clfuse {

/// Each mode has a type of its own, because it decides the result's element type.
struct Interpolation {
  static constexpr struct Bilinear {
  } bilinear{};
  /// Has no default constructor, so that options without a mode are bilinear's.
  struct Nearest {
    constexpr explicit Nearest(Bilinear /*other*/) {}
  };
  static const Nearest nearest;
};
inline constexpr Interpolation::Nearest Interpolation::nearest{bilinear};

/// Where in its pixel a sample lies. By default as in PyTorch: at the top left for nearest, and at
/// the centre for bilinear.
enum class Sampling { by_mode, half_pixel, top_left };

struct ResizeOptions {
  Interpolation::Bilinear mode{};
  bool align_corners = false;  ///< Samples the corner pixels exactly. Not with half_pixel.
  Sampling sampling = Sampling::by_mode;
};

/// Naming `antialias` picks these options, and a slower kernel that takes any number of taps.
struct AntialiasOptions {
  struct Flag {
    bool is_set;
    constexpr Flag(bool value) : is_set(value) {}
  };
  Interpolation::Bilinear mode{};
  bool align_corners = false;
  Sampling sampling = Sampling::by_mode;
  Flag antialias;  ///< Widens the filter in proportion when shrinking.
};

struct NearestOptions {
  Interpolation::Nearest mode;
  bool align_corners = false;
  Sampling sampling = Sampling::by_mode;
};

namespace detail {

/// Along one axis, output pixel i lies at (i + shift) * scale in the input.
struct SampleGrid {
  std::int64_t extent, count;
  double scale, shift;

  SampleGrid(const Shape& input, int axis, std::int64_t wanted, bool align_corners, bool centred)
      : extent(input[axis]), count(wanted), shift(centred ? 0.5 : 0) {
    if (extent < 1 || count < 1 || std::max(extent, count) > 1 << 24) {
      fail({"resize: extents must be from 1 to 2^24: input ", input, ", wanted ", count});
    }
    if (align_corners && centred) fail({"resize: align_corners does not go with half_pixel"});
    const int ends = align_corners ? 1 : 0;
    scale =
        count > ends ? static_cast<double>(extent - ends) / static_cast<double>(count - ends) : 0;
  }

  /// [count]
  template <FloatingElement Real>
  auto places(const Context& context) const {
    return (counter<type_of<Real>>("resize", context, count) + shift) * scale;
  }
};

template <AxisSet along>
struct Pick {
  static constexpr Node make(Inputs in) {
    Node node = view_node(Kind::gather, *in.begin(), 4, along);
    node.op = &op::pick;
    return node;
  }
};

/// The rows or columns of an image at `places`, which round down and must lie within it.
template <int axis, Expression X, Expression Places>
auto pick(const X& image, const Places& places) {
  return make_node<Pick<Axes<4, axis>::set>>({}, image,
                                             laid_along<4, axis>(cast<std::int32_t>(places)));
}

/// The pixel that each sample along an axis copies.
template <FloatingElement Real, Expression X>
auto nearest_pixels(const X& x, int axis, std::int64_t count, const NearestOptions& options) {
  const SampleGrid grid(x.shape(), axis, count, options.align_corners,
                        options.sampling == Sampling::half_pixel);
  const double rounding = options.align_corners ? 0.5 : 0;
  return minimum(grid.places<Real>(x.context()) + rounding, grid.extent - 1);
}

inline bool blends_centres(Sampling sampling, bool align_corners) {
  return sampling == Sampling::half_pixel || (sampling == Sampling::by_mode && !align_corners);
}

/// Blends the two pixels around each sample along axis 1 or 2.
template <int axis, Expression X>
auto interpolate(const X& image, std::int64_t count, const ResizeOptions& options) {
  const SampleGrid grid(image.shape(), axis, count, options.align_corners,
                        blends_centres(options.sampling, options.align_corners));
  const auto points =
      clamp(grid.places<element_t<X>>(image.context()) - grid.shift, 0, grid.extent - 1);
  return let(image, [&](const auto& x) {
    return let(points, [&](const auto& at) {
      return let(pick<axis>(x, at), [&](const auto& first) {
        return let(laid_along<4, axis>(at - floor(at)), [&](const auto& share) {
          return where(share > 0, first * (1 - share) + pick<axis>(x, ceil(at)) * share, first);
        });
      });
    });
  });
}

/// A triangle of `radius` around each sample along an axis.
struct Sampler : SampleGrid {
  double radius;
  std::int64_t taps;

  Sampler(const Shape& input, int axis, std::int64_t wanted, const AntialiasOptions& options)
      : SampleGrid(input, axis, wanted, options.align_corners,
                   blends_centres(options.sampling, options.align_corners)),
        radius(options.antialias.is_set ? std::max(scale, 1.0) : 1),
        taps(static_cast<std::int64_t>(__builtin_ceil(2 * radius))) {}

  /// [count, 1]: where each sample lies. The others are [count, taps].
  template <FloatingElement Real>
  auto point(const Context& context) const {
    return unsqueeze<1>(places<Real>(context) - shift);
  }

  template <FloatingElement Real>
  auto pixel(const Expression auto& at) const {
    return floor(at - radius) + (counter<type_of<Real>>("resize", at.context(), taps) + 1);
  }

  template <FloatingElement Real>
  auto index(const Context& context) const {
    return cast<std::int32_t>(clamp(pixel<Real>(point<Real>(context)), 0, extent - 1));
  }

  template <FloatingElement Real>
  auto weight(const Context& context) const {
    return let(point<Real>(context), [&](const auto& at) {
      return let(pixel<Real>(at), [&](const auto& tap) {
        return where(tap >= 0 && tap < extent, maximum(radius - abs(tap - at), 0), 0);
      });
    });
  }
};

}  // namespace detail

/// Gives an image a new height and width, by copying pixels.
template <Expression X>
auto resize(const X& input, Integer height, Integer width, const NearestOptions& options) {
  using Real = typename detail::Blend<X>::Real;
  const auto x = detail::as_image(input);
  return detail::pick<1>(detail::pick<2>(x, detail::nearest_pixels<Real>(x, 2, width, options)),
                         detail::nearest_pixels<Real>(x, 1, height, options));
}

/// The same by blending them. Integers give float.
template <Expression X>
auto resize(const X& input, Integer height, Integer width, const ResizeOptions& options = {}) {
  using Blend = detail::Blend<X>;
  const auto x = cast<typename Blend::Real>(detail::as_image(input));
  const auto blend =
      detail::interpolate<1>(detail::interpolate<2>(x, width, options), height, options);
  return detail::make_node<detail::Convert<detail::op::retype, Blend::type>>({}, blend);
}

template <Expression X>
auto resize(const X& input, Integer height, Integer width, const AntialiasOptions& options) {
  using Real = typename detail::Blend<X>::Real;
  const auto x = detail::as_image(input);
  const Context& context = x.context();
  const detail::Sampler down(x.shape(), 1, height, options), across(x.shape(), 2, width, options);

  // Both as [batch, height, tap down, width, tap across, channels].
  const auto pixels =
      cast<Real>(take<1>(take<2>(x, across.index<Real>(context)), down.index<Real>(context)));
  const auto weights = unsqueeze<4>(unsqueeze<2>(unsqueeze<2>(down.weight<Real>(context))) *
                                    across.weight<Real>(context));
  // Dividing by their sum makes up for taps outside. Those of weight 0 must not bring a NaN in.
  const auto blend = let(weights, [&](const auto& w) {
    return sum<2, 4>(where(w > 0, pixels * w, 0)) /
           sum<2, 4>(broadcast_to(w, pixels.shape()[0], height.value, down.taps, width.value,
                                  across.taps, pixels.shape()[5]));
  });
  return detail::make_node<detail::Convert<detail::op::retype, detail::Blend<X>::type>>({}, blend);
}

}  // namespace clfuse
