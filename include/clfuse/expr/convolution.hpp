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

/// One axis of a transposed convolution. Outputs that lie a stride apart are one *phase*, which is
/// a plain convolution with every stride-th tap. The early phases may have one more tap than the
/// late. No tap of zero evens them out, since it would spread an infinite input to outputs that it
/// does not touch. With dilation there is one phase, over the input with zeros between its
/// elements.
class Phases {
 public:
  /// @throws Error, which names `input`, for options out of range.
  Phases(const Sliding& given, std::int64_t extra, const Shape& input) : given_(given) {
    given.check_options("conv_transpose2d", input);
    if (extra < 0 || extra >= std::max(given.stride, given.dilation)) {
      fail({"conv_transpose2d: output padding ", extra, " must be from 0 to below the stride ",
            given.stride, " or the dilation ", given.dilation, ": input ", input});
    }
    outputs_ =
        (given.extent - 1) * given.stride + given.reach() - given.before - given.after + extra;
    if (given.extent == 0 || outputs_ < 1) {
      fail({"conv_transpose2d: no result is left: padding ", given.before, " and ", given.after,
            ", input ", input});
    }
  }

  std::int64_t count() const { return given_.dilation == 1 ? given_.stride : 1; }
  std::int64_t spacing() const { return given_.stride / count(); }
  /// The outputs of each phase.
  std::int64_t steps() const { return divide_up(begin() + outputs_, count()); }
  /// Of the result, among the interleaved phases.
  std::int64_t begin() const { return given_.before % count(); }
  std::int64_t end() const { return begin() + outputs_; }

  /// A window of the filter for each early or late phase. Phases without taps have none.
  Sliding over_filter(bool late) const {
    const std::int64_t early = (given_.taps - 1) % count() + 1;
    const std::int64_t windows = !late ? early : given_.taps > count() ? count() - early : 0;
    return with_windows({given_.taps, taps(late), 1, count(), late ? -early : 0, 0}, windows);
  }

  Sliding over_input(bool late) const {
    const std::int64_t before = (taps(late) - 1) * given_.dilation - given_.before / count();
    return with_windows({given_.extent * spacing(), taps(late), 1, given_.dilation, before, 0},
                        steps());
  }

 private:
  std::int64_t taps(bool late) const {
    return std::max<std::int64_t>(divide_up(given_.taps, count()) - (late ? 1 : 0), 1);
  }

  static Sliding with_windows(Sliding sliding, std::int64_t windows) {
    sliding.after = windows - 1 + sliding.reach() - sliding.before - sliding.extent;
    return sliding;
  }

  Sliding given_;
  std::int64_t outputs_ = 0;
};

/// The early or late phases of each axis, as [batch, down, phase, across, phase, group, output].
template <Expression X, Expression W>
auto convolve_phases(const X& x, const W& w, const Phases& down, bool late_down,
                     const Phases& across, bool late_across, std::int64_t groups) {
  const Sliding rows = down.over_filter(late_down), columns = across.over_filter(late_across);
  const std::int64_t outputs = w.shape()[0] / groups, inputs = w.shape()[3];
  const auto filters = permute<0, 2, 3, 1, 5, 6, 4>(
      reshape(flip<4>(flip<5>(windows(w, rows, columns))), groups, outputs, rows.count(),
              columns.count(), inputs, rows.taps, columns.taps));
  const auto sums = convolve("conv_transpose2d", x,
                             reshape(filters, groups * rows.count() * columns.count() * outputs,
                                     rows.taps, columns.taps, inputs),
                             down.over_input(late_down), across.over_input(late_across), groups);
  return permute<0, 1, 4, 2, 5, 3, 6>(reshape(sums, x.shape()[0], down.steps(), across.steps(),
                                              groups, rows.count(), columns.count(), outputs));
}

template <Expression X, Expression W>
auto convolve_transposed(const X& x, const W& w, const Phases& down, const Phases& across,
                         std::int64_t groups) {
  const auto band = [&](bool late) {
    return place<4>(0, across.count(), convolve_phases(x, w, down, late, across, false, groups),
                    convolve_phases(x, w, down, late, across, true, groups));
  };
  const auto all =
      reshape(place<2>(0, down.count(), band(false), band(true)), x.shape()[0],
              down.steps() * down.count(), across.steps() * across.count(), w.shape()[0]);
  return slice<1>(slice<2>(all, across.begin(), across.end()), down.begin(), down.end());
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
  detail::common_context("conv_transpose2d", {input_of(x), input_of(w)});
  detail::check_channels("conv_transpose2d", in, w.shape(), groups);
  const detail::Phases down(
      {in[1], w.shape()[1], stride.height, dilation.height, padding.top, padding.bottom},
      extra.height, in);
  const detail::Phases across(
      {in[2], w.shape()[2], stride.width, dilation.width, padding.left, padding.right}, extra.width,
      in);
  const auto spaced =
      pad<4>(pad<2>(unsqueeze<4>(unsqueeze<2>(x)), 0, down.spacing() - 1), 0, across.spacing() - 1);
  return let(reshape(spaced, in[0], in[1] * down.spacing(), in[2] * across.spacing(), in[3]),
             [&](const auto& image) {
               return let(w, [&](const auto& filters) {
                 return detail::convolve_transposed(image, filters, down, across, options.groups);
               });
             });
}

}  // namespace clfuse
