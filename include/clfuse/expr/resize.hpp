// Resizing of NHWC images, as a weighted sum of the pixels around each sampling point.
#pragma once

#include <cstdint>

#include "clfuse/expr/generators.hpp"
#include "clfuse/expr/indexing.hpp"
#include "clfuse/expr/reductions.hpp"
#include "clfuse/expr/windows.hpp"

namespace clfuse {

enum class Interpolation { nearest, bilinear };

/// Where in its pixel a sample lies. By default as in PyTorch: at the top left for nearest, and at
/// the centre for bilinear.
enum class Sampling { by_mode, half_pixel, top_left };

struct ResizeOptions {
  Interpolation mode = Interpolation::bilinear;
  bool align_corners = false;  ///< Samples the corner pixels exactly. Not with half_pixel.
  Sampling sampling = Sampling::by_mode;
  bool antialias = false;  ///< Widens a bilinear filter in proportion when shrinking.
};

namespace detail {

/// Output pixel i samples the input at (i + shift) * scale + offset, with a triangle of `radius`.
struct Sampler {
  std::int64_t extent, count;
  bool nearest;
  double scale, shift, offset, radius;
  std::int64_t taps;

  Sampler(const Shape& input, int axis, std::int64_t wanted, const ResizeOptions& options)
      : extent(input[axis]), count(wanted), nearest(options.mode == Interpolation::nearest) {
    if (extent < 1 || count < 1 || std::max(extent, count) > 1 << 24) {
      fail({"resize: extents must be from 1 to 2^24: input ", input, ", wanted ", count});
    }
    if ((options.align_corners && options.sampling == Sampling::half_pixel) ||
        (options.antialias && nearest)) {
      fail({"resize: align_corners does not go with half_pixel, nor antialias with nearest"});
    }
    const int ends = options.align_corners ? 1 : 0;
    scale =
        count > ends ? static_cast<double>(extent - ends) / static_cast<double>(count - ends) : 0;
    const bool centred =
        options.sampling == Sampling::half_pixel ||
        (options.sampling == Sampling::by_mode && !nearest && !options.align_corners);
    shift = centred ? 0.5 : 0;
    offset = nearest ? 0.5 * ends : -shift;
    radius = options.antialias ? std::max(scale, 1.0) : 1;
    taps = nearest ? 1 : static_cast<std::int64_t>(__builtin_ceil(2 * radius));
  }

  /// [count, 1]: where each sample lies. The others are [count, taps].
  template <FloatingElement Real>
  auto point(const Context& context) const {
    return let((counter<type_of<Real>>("resize", context, count, 1) + shift) * scale + offset,
               [&](const auto& exact) {
                 return where(nearest, minimum(floor(exact), extent - 1), exact);
               });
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

/// Gives an image a new height and width. Integers give float.
template <Expression X>
auto resize(const X& input, Integer height, Integer width, const ResizeOptions& options = {}) {
  constexpr Type type =
      FloatingElement<element_t<X>> ? detail::tree_t<X>::node.type : Type::float32;
  using Real = detail::HostType<detail::computed_as(type)>;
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
  return detail::make_node<detail::Convert<detail::op::retype, type>>({}, blend);
}

}  // namespace clfuse
