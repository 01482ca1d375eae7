// The schedule for a depthwise convolution of a nested product.
#pragma once

#include <algorithm>

#include "clfuse/kernels/depthwise.hpp"
#include "clfuse/kernels/matrix_units.hpp"
#include "clfuse/kernels/text/expansion.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

inline constexpr Skeleton expansion_skeletons[] = {
    {"emulated expansion",
     {factors_source, panels_source, emulated_source, depthwise_source},
     factors_head,
     expansion_body},
    {"mma expansion",
     {factors_source, panels_source, nvidia_source, depthwise_source},
     factors_head,
     expansion_body}};

/// A work-item keeps its share of the weights in registers.
inline constexpr int longest_nested_sum = 256;

/// Whether the nested product multiplies pixels by weights. Those lie beneath the image's pads but
/// take no masks from them, so they must be there for every channel.
inline bool is_pointwise(const Problem& problem, const Factors& factors) {
  bool is = factors.count(Factors::batch) == 1 && factors.count(Factors::n) > 0 &&
            !Factors::varies(problem, 0, factors.groups[Factors::n][0]);
  const int weights = Factors::main_slot(problem, 1);
  std::int64_t last = problem.slots[weights].offset;
  for (const Axis& axis : problem.axes) {
    const bool is_own = axis.is_depth || (!axis.along_row && Factors::varies(problem, 3, axis));
    is &= is_own ? axis.strides[weights] >= 0 : !Factors::varies(problem, 1, axis);
    last += (axis.extent - 1) * axis.strides[weights];
  }
  return is && problem.slots[weights].offset >= 0 && last < problem.slots[weights].elements;
}

/// The least multiple of `own` that covers the extent in as few tiles as `most` would.
inline int even_tile(std::int64_t extent, int most, int own) {
  return static_cast<int>(round_up(divide_up(extent, divide_up(extent, most)), own));
}

/// The knobs are a work-item's patch, the most pixels of a tile, and the most work-items.
[[gnu::cold]] inline List<Launch> configure_expansion(const Problem& problem, const Knobs& knobs,
                                                      const DeviceTraits& device) {
  constexpr int width = 8, across = 4, spare_words = 6;
  const int own[] = {knobs[0], knobs[1]}, most[] = {knobs[2], knobs[3]};
  const UnitFormat format(problem, device);
  Depthwise depthwise(problem);
  if (format.parts != 1 || format.bytes != 2 || !depthwise.applies ||
      !is_pointwise(problem, depthwise.factors) || own[0] * own[1] > 8 || own[0] > most[0] ||
      own[1] > most[1] || most[0] * most[1] > 1024 || knobs[4] < 32 ||
      knobs[4] > std::min(device.max_group_size, 256))
    return {};
  const std::int64_t depth = depthwise.factors.groups[Factors::k].back().extent;
  if (depth == 0 || depth % width != 0 || depth > longest_nested_sum) return {};

  const bool is_emulated = device.matrix_units == MatrixUnits::emulated;
  Launch launch{.skeleton = &expansion_skeletons[is_emulated ? 0 : 1], .variant = {}, .axes = {}};
  int patches = 1, pixels = 1;
  for (int at = 0; at < 2; ++at) {
    if (depthwise.overlaps[at].gap != 1) return {};
    const int tile = even_tile(depthwise.pixel_axis(at).extent, most[at], own[at]);
    depthwise.define_axis(launch, at, own[at], tile);
    launch.define(at == 0 ? "TILE_Y" : "TILE_X", tile);
    patches *= tile / own[at];
    pixels *= (tile - 1) * depthwise.overlaps[at].step + depthwise.taps(at);
  }
  // As few warps as take the inputs, and then the patches, in as few rounds as all would.
  const int most_warps = knobs[4] / 32;
  launch.group_size = 32 * std::max(even_tile(divide_up(pixels, 16), most_warps, 1),
                                    even_tile(divide_up(across * patches, 32), most_warps, 1));
  // In vectors, so that neighbouring patches start half the banks apart.
  const int apart = own[1] * depthwise.overlaps[1].step;
  const int pitch = apart % 2 != 0 ? 4 : apart % 4 != 0 ? 6 : 5;
  const int taps = depthwise.taps(0) * depthwise.taps(1);
  if (16 * pitch * pixels + 4 * (taps * across * width + spare_words * launch.group_size) >
      device.local_memory_bytes)
    return {};

  const Factors::Group along[] = {Factors::k, Factors::k, Factors::n, Factors::n, Factors::n};
  const List<Lanes> lanes = deal_tiles(launch, problem, depthwise.factors, along, width,
                                       {1, across * width, 1, 1}, device);
  const Staging staging(problem, format, lanes, {0, 1});
  if (staging.copied != staging.all) return {};
  format.define(launch, 0);
  launch.define("A_PASS", depthwise.factors.a_pass);
  launch.define("CHUNKS", divide_up(depth, 32));
  launch.define("PITCH", pitch);
  launch.define("SPARE_WORDS", spare_words);
  launch.define("PHASE", 0);
  return {launch};
}

/// The largest tile that fills the device and keeps a group busy, or empty if none suits.
[[gnu::cold]] inline Knobs guess_expansion(const Problem& problem, const DeviceTraits& device) {
  constexpr int least_patches = 25;
  Depthwise depthwise(problem);
  if (!depthwise.applies) return {};
  const int most = floor_power_of_two(device.max_group_size);
  for (Knobs knobs : {Knobs{2, 2, 16, 16, 128}, Knobs{1, 2, 8, 16, 128}, Knobs{1, 1, 8, 8, 256},
                      Knobs{1, 1, 4, 8, 128}, Knobs{1, 1, 2, 4, 64}}) {
    knobs[4] = std::min(knobs[4], most);
    const List<Launch> launches = configure_expansion(problem, knobs, device);
    if (launches.empty()) continue;
    const auto patches = [&](int at) {
      return even_tile(depthwise.pixel_axis(at).extent, knobs[2 + at], knobs[at]) / knobs[at];
    };
    if (knobs[1] == 1 || (launches[0].groups[0] >= 2 * device.compute_units &&
                          patches(0) * patches(1) >= least_patches))
      return knobs;
  }
  return {};
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
