// Convolutions of NHWC images, as products over their windows. No window is ever stored.
#pragma once

#include "clfuse/expr/products.hpp"
#include "clfuse/expr/windows.hpp"

namespace clfuse {

struct ConvOptions {
  Pair stride{};
  Padding padding{};  ///< With zeros, after whatever computes the input.
  Pair dilation{};
  /// Each group of outputs sees one group of inputs. As many as inputs make it depthwise.
  Integer groups = 1;
};

struct ConvTransposeOptions {
  Pair stride{};
  Padding padding{};          ///< Taken off the result.
  Pair output_padding{0, 0};  ///< Added at its bottom and right.
  Pair dilation{};
  Integer groups = 1;
};

/// One number serves both ends.
struct Padding1d {
  Integer before, after;

  constexpr Padding1d() = default;
  constexpr Padding1d(std::integral auto both) : Padding1d(both, both) {}
  constexpr Padding1d(Integer first, Integer last) : before(first), after(last) {}
};

struct Conv1dOptions {
  Integer stride = 1;
  Padding1d padding{};
  Integer dilation = 1;
  Integer groups = 1;
};

namespace detail {

inline void check_channels(const char* operation, const Shape& x, const Shape& w,
                           std::int64_t groups) {
  if (groups < 1 || x[3] % groups != 0 || w[0] % groups != 0) {
    fail({operation, ": the groups must divide the channels: groups ", groups, ", input ", x,
          ", weights ", w});
  }
  if (x[3] / groups != w[3])
    fail({operation, ": channels differ: input ", x, ", weights ", w, ", groups ", groups});
}

template <Expression X, Expression W>
auto convolve(const char* operation, const X& x, const W& w, const Sliding& down,
              const Sliding& across, std::int64_t groups) {
  common_context(operation, {input_of(x), input_of(w)});
  const Shape& in = x.shape();
  const Shape& taps = w.shape();
  // Both as [batch, down, across, group, output, tap down, tap across, input].
  const auto patches = unsqueeze<4>(permute<0, 1, 2, 3, 5, 6, 4>(
      windows(reshape(x, in[0], in[1], in[2], groups, taps[3]), down, across)));
  const auto filters = reshape(w, groups, taps[0] / groups, taps[1], taps[2], taps[3]);
  return reshape(contract<3>(patches, filters), in[0], down.count(), across.count(), taps[0]);
}

template <Expression X, Expression W>
auto convolution(const char* operation, const X& x, const W& w, const ConvOptions& options) {
  const auto& [stride, padding, dilation, groups] = options;
  const Sliding down{x.shape()[1],    w.shape()[1], stride.height,
                     dilation.height, padding.top,  padding.bottom};
  const Sliding across{x.shape()[2],   w.shape()[2], stride.width,
                       dilation.width, padding.left, padding.right};
  check_channels(operation, x.shape(), w.shape(), groups);
  down.check(operation, x.shape());
  across.check(operation, x.shape());
  return convolve(operation, x, w, down, across, groups);
}

/// The plain convolution that a transposed one is, over its input with stride - 1 zeros after each
/// element. Its padding may be negative.
inline Sliding transposed(const Sliding& given, std::int64_t extra, const Shape& input) {
  given.check_options("conv_transpose2d", input);
  const Sliding plain{given.extent * given.stride,
                      given.taps,
                      1,
                      given.dilation,
                      given.reach() - 1 - given.before,
                      given.reach() - given.stride - given.after + extra};
  if (extra < 0 || extra >= std::max(given.stride, given.dilation)) {
    fail({"conv_transpose2d: output padding ", extra, " must be from 0 to below the stride ",
          given.stride, " or the dilation ", given.dilation, ": input ", input});
  }
  if (given.extent == 0 || plain.count() < 1) {
    fail({"conv_transpose2d: no result is left: padding ", given.before, " and ", given.after,
          ", input ", input});
  }
  return plain;
}

template <bool has_rank>
void check_sequence() {
  static_assert(
      has_rank,
      "conv1d: the input is [batch, length, channels], and the weights [outputs, taps, inputs]");
}

}  // namespace detail

/// x is [batch, height, width, channels] and w is [outputs, height, width, channels / groups]. The
/// filter is not flipped. Types are as in matmul.
auto conv2d(const Expression auto& x, const Expression auto& w, const ConvOptions& options = {}) {
  return detail::convolution("conv2d", detail::as_image(x), detail::as_image(w), options);
}

/// x is [batch, length, channels] and w is [outputs, taps, channels / groups].
template <Expression X, Expression W>
auto conv1d(const X& x, const W& w, const Conv1dOptions& options = {}) {
  detail::check_sequence<rank<X> == 3 && rank<W> == 3>();
  if constexpr (rank<X> == 3 && rank<W> == 3) {
    const ConvOptions flat{{1, options.stride},
                           {0, options.padding.before, 0, options.padding.after},
                           {1, options.dilation},
                           options.groups};
    return squeeze<1>(detail::convolution("conv1d", unsqueeze<1>(x), unsqueeze<1>(w), flat));
  } else {
    return detail::hold(x);
  }
}

/// Each input pixel adds a copy of the filter to the result. x and w are laid out as for conv2d.
auto conv_transpose2d(const Expression auto& input, const Expression auto& weights,
                      const ConvTransposeOptions& options = {}) {
  const auto x = detail::as_image(input);
  const auto w = detail::as_image(weights);
  const Shape& in = x.shape();
  const auto& [stride, padding, extra, dilation, groups] = options;
  detail::check_channels("conv_transpose2d", in, w.shape(), groups);
  const detail::Sliding down = detail::transposed(
      {in[1], w.shape()[1], stride.height, dilation.height, padding.top, padding.bottom},
      extra.height, in);
  const detail::Sliding across = detail::transposed(
      {in[2], w.shape()[2], stride.width, dilation.width, padding.left, padding.right}, extra.width,
      in);
  const auto spaced =
      pad<4>(pad<2>(unsqueeze<4>(unsqueeze<2>(x)), 0, stride.height - 1), 0, stride.width - 1);
  return detail::convolve("conv_transpose2d",
                          reshape(spaced, in[0], down.extent, across.extent, in[3]),
                          flip<1>(flip<2>(w)), down, across, groups);
}

}  // namespace clfuse
