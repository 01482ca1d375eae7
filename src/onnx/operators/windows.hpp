// Convolutions and pooling.
#pragma once

#include "../call.hpp"

namespace clfuse::detail::importer {

/// An attribute with `count` numbers.
inline Ints per_axis(const Call& c, std::string_view name, int count, std::int64_t otherwise) {
  Ints numbers = c.integers(name, Ints(count, otherwise));
  if (std::ssize(numbers) != count) fail({"its attribute '", name, "' needs ", count, " numbers"});
  return numbers;
}

inline std::string_view auto_pad(const Call& c) {
  return c.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

inline void share_padding(const Call& c, Sliding& sliding, std::int64_t total) {
  sliding.before = auto_pad(c) == "SAME_UPPER" ? total / 2 : total - total / 2;
  sliding.after = total - sliding.before;
}

/// For each spatial axis of a channels-last image, with the padding that `pads` gives.
inline std::vector<Sliding> given_slidings(const Call& c, const Symbol& image, const Ints& taps) {
  const int axes = image.rank() - 2;
  if (std::ssize(taps) != axes || c.integers("kernel_shape", taps) != taps)
    fail({"its kernel_shape does not fit its inputs"});
  const Ints strides = per_axis(c, "strides", axes, 1), pads = per_axis(c, "pads", 2 * axes, 0);
  const Ints dilations = per_axis(c, "dilations", axes, 1);
  if (auto_pad(c) != "NOTSET" && std::count(pads.begin(), pads.end(), 0) != std::ssize(pads))
    fail({"it has both pads and auto_pad"});
  std::vector<Sliding> all;
  for (int axis = 0; axis < axes; ++axis) {
    all.push_back({image.shape()[axis + 1], taps[axis], strides[axis], dilations[axis], pads[axis],
                   pads[axis + axes], c.flag("ceil_mode") && auto_pad(c) == "NOTSET"});
    all.back().check_options("window", image.shape());
  }
  return all;
}

/// The same after `auto_pad`.
inline std::vector<Sliding> slidings(const Call& c, const Symbol& image, const Ints& taps) {
  std::vector<Sliding> all = given_slidings(c, image, taps);
  for (Sliding& each : all) {
    const std::int64_t last = (divide_up(each.extent, each.stride) - 1) * each.stride;
    if (auto_pad(c).starts_with("SAME"))
      share_padding(c, each, std::max<std::int64_t>(last + each.reach() - each.extent, 0));
    each.check("window", image.shape());
  }
  return all;
}

/// Of channels-last weights.
inline Ints taps_of(const Symbol& weights) {
  if (weights.rank() > 4) fail({"only one or two spatial axes are supported"});
  const Ints extents = extents_of(weights);
  return {extents.begin() + 1, extents.end() - 1};
}

/// A sequence is an image of height 1.
inline Symbol as_plane(const Symbol& x) { return x.rank() == 3 ? unsqueeze(x, 1) : x; }
inline Symbol as_given(const Symbol& plane, const Symbol& x) {
  return x.rank() == 3 ? squeeze(plane, 1) : plane;
}

inline ConvOptions conv_options(const Call& c, const std::vector<Sliding>& all) {
  const Sliding down = all.size() == 2 ? all[0] : Sliding{1, 1, 1, 1, 0, 0}, across = all.back();
  return {{down.stride, across.stride},
          {down.before, across.before, down.after, across.after},
          {down.dilation, across.dilation},
          c.integer("group", 1)};
}

/// All three have their channels last.
inline Symbol convolved(const Call& c, const Symbol& x, const Symbol& weights) {
  const ConvOptions options = conv_options(c, slidings(c, x, taps_of(weights)));
  return as_given(conv2d(as_plane(x), as_plane(weights), options), x);
}

inline Symbol with_bias(const Call& c, const Symbol& y) {
  return channels_first(c.has(2) ? y + reshape(c[2], {y.shape()[-1]}) : y);
}

/// Whether the windows tile the image, as where a transformer embeds patches.
inline bool takes_patches(const Call& c, const std::vector<Sliding>& all) {
  const auto tiles = [](const Sliding& each) {
    return each.taps > 1 && each.stride == each.taps && each.dilation == 1 && each.before == 0 &&
           each.after == 0 && each.extent % each.taps == 0;
  };
  return all.size() == 2 && tiles(all[0]) && tiles(all[1]) && c.integer("group", 1) == 1;
}

inline Symbol lower_conv(Call& c) {
  const Symbol x = channels_last(c[0]), weights = channels_last(c[1]);
  const Symbol y = convolved(c, x, weights);
  if (is_moved(c[0]) || !takes_patches(c, slidings(c, x, taps_of(weights)))) return with_bias(c, y);
  // With channels first no axis of the sum suits vectors, so the patches are first copied to rows.
  const Shape out = y.shape(), w = c[1].shape();
  const Symbol patches =
      permute(reshape(c[0], {out[0], w[1], out[1], w[2], out[2], w[3]}), {0, 2, 4, 1, 3, 5});
  const std::int64_t depth = elements_in(c[1], 1, 4);
  return with_bias(c, matmul(reshape(patches, {out[0], out[1], out[2], depth}),
                             transpose(reshape(c[1], {w[0], depth}))));
}

inline Symbol lower_conv_transpose(Call& c) {
  const Symbol x = channels_last(c[0]);
  const int axes = x.rank() - 2;
  std::vector<Sliding> all = given_slidings(c, x, taps_of(channels_last(c[1])));
  Ints extra = per_axis(c, "output_padding", axes, 0);
  const Ints wanted = per_axis(c, "output_shape", axes, 0);
  for (int axis = 0; axis < axes && (c.has("output_shape") || auto_pad(c).starts_with("SAME"));
       ++axis) {
    Sliding& each = all[axis];
    checked("output_shape and output_padding", {wanted[axis], extra[axis]});
    const std::int64_t spaced = times(each.extent, each.stride);
    const std::int64_t surplus = spaced - each.stride + each.reach() + extra[axis] -
                                 (c.has("output_shape") ? wanted[axis] : spaced);
    share_padding(c, each, std::max<std::int64_t>(surplus, 0));
    extra[axis] -= std::min<std::int64_t>(surplus, 0);
  }
  const ConvOptions plain = conv_options(c, all);
  // From [inputs, outputs / groups, down, across] to [outputs, down, across, inputs / groups].
  const Symbol given = axes == 1 ? unsqueeze(c[1], 2) : c[1];
  const Shape w = given.shape();
  const Symbol grouped = reshape(given, {plain.groups, -1, w[1], w[2], w[3]});
  const Symbol weights =
      reshape(permute(grouped, {0, 2, 3, 4, 1}), {-1, w[2], w[3], grouped.shape()[1]});
  const Pair added(axes == 2 ? extra[0] : 0, extra.back());
  const Symbol y = conv_transpose2d(
      as_plane(x), weights, {plain.stride, plain.padding, added, plain.dilation, plain.groups});
  return with_bias(c, as_given(y, x));
}

/// Puts the windows in place of an axis, and their taps on a new last axis.
inline Symbol windows_along(const Symbol& x, int axis, const Sliding& sliding) {
  const AxisSet set = 1U << checked_axis("window", axis, x.rank());
  return add_node(view_node(Kind::window, x.node(), checked_rank("window", x.rank() + 1), set),
                  sliding.windows(), {x});
}

/// Reduces windows along the axes from `first` on, in any number and with dilation.
inline Symbol pooled(const Operator& f, Symbol x, int first, const std::vector<Sliding>& all,
                     const Symbol& fill) {
  const int axes = x.rank(), count = static_cast<int>(all.size());
  for (int at = 0; at < count; ++at) {
    const Node padding = operator_node(Kind::pad, op::pad, {x.node(), fill.node()},
                                       1U << checked_axis("window", first + at, axes));
    x = add_node(padding, all[at].padded(), {x, fill});
  }
  for (int at = 0; at < count; ++at) x = windows_along(x, first + at, all[at]);
  return reduce(f, x, Integers(counting(axes, axes + count)), false);
}

/// `storage_order` concerns only the indices, which are not given.
inline Symbol lower_max_pool(Call& c) {
  const Symbol x = channels_last(c[0]);
  const Exact lowest = with_host_type(x.type(), []<Element T>(T) -> Exact {
    return FloatingElement<T> ? -std::numeric_limits<Exact>::infinity()
                              : +std::numeric_limits<T>::lowest();
  });
  return channels_first(pooled(op::max, x, 1, slidings(c, x, c.integers("kernel_shape", {})),
                               filled(c.sketch, x.type(), {}, lowest)));
}

/// [windows], or one number for all: how many taps of each an average divides by.
inline Symbol taps_counted(const Call& c, const Sliding& each) {
  const bool counts_padding = c.flag("count_include_pad");
  const std::int64_t low = counts_padding ? 0 : each.before;
  const std::int64_t high = each.before + each.extent + (counts_padding ? each.after : 0);
  if (low == 0 && (each.count() - 1) * each.stride + each.reach() <= high)
    return filled(c.sketch, Type::int64, {}, each.taps);
  const Symbol start = c.positions(each.count()) * each.stride;
  const auto taps_before = [&](std::int64_t place) {
    // Each element would pay for a division of 64-bit integers, even by 1.
    const Symbol ahead = place + each.dilation - 1 - start;
    return clamp(each.dilation == 1 ? ahead : ahead / each.dilation, 0, each.taps);
  };
  return taps_before(high) - taps_before(low);
}

inline Symbol lower_average_pool(Call& c) {
  const Symbol x = channels_last(c[0]), wide = as_type(x, computed_as(x.type()));
  const std::vector<Sliding> all = slidings(c, x, c.integers("kernel_shape", {}));
  Symbol taps = filled(c.sketch, wide.type(), {}, 1);
  for (int axis = 1; axis < x.rank() - 1; ++axis)
    taps = taps * along(cast(taps_counted(c, all[axis - 1]), wide.type()), axis, x.rank());
  return channels_first(
      as_type(pooled(op::sum, wide, 1, all, c.zeros_like(wide)) / taps, x.type()));
}

inline Symbol lower_lrn(Call& c) {
  const Symbol x = channels_last(c[0]);
  const std::int64_t size = std::max<std::int64_t>(c.required("size"), 0);
  const Sliding channels{x.shape()[-1], size, 1, 1, (size - 1) / 2, size / 2};
  channels.check("size", x.shape());
  const Symbol squares = pooled(op::sum, square(x), x.rank() - 1, {channels}, c.zeros_like(x));
  const float scale = c.real("alpha", 1e-4F) / static_cast<float>(size);
  return channels_first(x / pow(squares * scale + c.real("bias", 1), c.real("beta", 0.75F)));
}

inline constexpr std::string_view conv_attributes =
    "auto_pad dilations group kernel_shape pads strides";

// clang-format off
inline constexpr Row window_rows[] = {
    {"AveragePool", 1, 1, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides", lower_average_pool},
    {"Conv", 1, 3, conv_attributes, lower_conv},
    {"ConvTranspose", 1, 3, "auto_pad dilations group kernel_shape output_padding output_shape pads strides", lower_conv_transpose},
    {"LRN", 1, 1, "alpha beta bias size", lower_lrn},
    {"MaxPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", lower_max_pool},
};
// clang-format on

}  // namespace clfuse::detail::importer
