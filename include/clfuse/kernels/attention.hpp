// The schedules for attention.
#pragma once

#include <algorithm>

#include "clfuse/graph/attention.hpp"
#include "clfuse/kernels/matrix_units.hpp"
#include "clfuse/kernels/text/attention.hpp"
#include "clfuse/kernels/text/matrix_attention.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

inline constexpr UnitSkeletons matrix_attention_skeletons{
    {"emulated attention", "mma attention", "wgmma attention"},
    attention_source,
    matrix_attention_body};

/// Queries are whatever shares keys and values, so the heads of a group share a tile too.
[[gnu::cold]] inline Factors attention_factors(const Problem& problem) {
  Factors factors;
  factors.a_pass = Factors::varies(problem, 0, problem.axes.back()) ? 1 : 0;
  for (const Axis& axis : problem.axes) {
    const bool is_shared = !Factors::varies(problem, 1 - factors.a_pass, axis) &&
                           !Factors::varies(problem, value_pass, axis);
    factors
        .groups[axis.along_row  ? Factors::k
                : axis.is_depth ? Factors::n
                : is_shared     ? Factors::m
                                : Factors::batch]
        .add(axis);
  }
  factors.fill_empty_groups(problem);
  return factors;
}

/// Keys are counted in floats, and the queries must not vary along them.
inline bool suits_attention(const Problem& problem, const Factors& factors) {
  const std::int64_t keys = factors.count(Factors::k), depth = factors.count(Factors::n);
  return factors.groups[Factors::k].size() == 1 && factors.groups[Factors::n].size() == 1 &&
         keys > 0 && keys < 1 << 24 && depth <= 256 &&
         !Factors::varies(problem, factors.a_pass, problem.axes.back());
}

/// Scores and limits have vectors along `own`, and all else along the depth.
inline List<Lanes> deal_attention(Launch& launch, const Problem& problem, const Factors& factors,
                                  int width, TileSize tile, bool is_portable,
                                  const DeviceTraits& device) {
  Factors::Group groups[] = {Factors::n, Factors::n, Factors::n,
                             Factors::n, Factors::n, Factors::n};
  groups[score_pass] = is_portable ? Factors::m : Factors::k;
  if (is_portable && problem.passes > limit_pass) groups[limit_pass] = Factors::m;
  launch.define("A_PASS", factors.a_pass);
  List<Lanes> lanes = deal_tiles(launch, problem, factors, groups, width, tile, device);
  if (const std::int64_t splits = launch.sizes[6]; splits > 1)
    launch.scratch_bytes += splits * launch.sizes[7] * launch.sizes[0] * 8;
  return lanes;
}

[[gnu::cold]] inline List<Launch> configure_portable_attention(const Problem& problem,
                                                               const Knobs& knobs,
                                                               const DeviceTraits& device) {
  const int own_m = knobs[0], down = knobs[1], across = knobs[2], keys = knobs[3],
            splits = knobs[4];
  const Factors factors = attention_factors(problem);
  const bool on_gpu = device.schedules == Schedules::gpu;
  const int width = on_gpu ? 4 : 16;
  if (std::max({own_m, down, across, keys}) > 256 || own_m < width || keys < across) return {};
  const int tile_m = own_m * down;
  const auto depth = static_cast<int>(round_up(factors.count(Factors::n), std::max(width, across)));
  const int local_floats = (depth + keys + across) * tile_m + keys * (depth + width);
  if (4 * local_floats > device.local_memory_bytes ||
      own_m * std::max(depth, keys) / across > (on_gpu ? 128 : 512) ||
      (on_gpu && down * across > device.max_group_size))
    return {};
  Launch launch{.skeleton = &portable_attention_skeleton,
                .variant = {},
                .axes = {},
                .group_size = on_gpu ? down * across : 1};
  deal_attention(launch, problem, factors, width, {tile_m, depth, keys, splits}, true, device);
  launch.define("OWN_M", own_m);
  launch.define("ACROSS", across);
  return with_merge(launch, width, 1, device);
}

[[gnu::cold]] inline List<Launch> configure_matrix_attention(const Problem& problem,
                                                             const Knobs& knobs,
                                                             const DeviceTraits& device) {
  // Four crews would leave each too few registers.
  const int sharing = knobs[0] == 4 ? 3 : knobs[0], loaders = knobs[1], keys = knobs[2],
            splits = knobs[3];
  const Factors factors = attention_factors(problem);
  const UnitFormat format(problem, device);
  const auto wanted = static_cast<int>(factors.count(Factors::n));
  const auto depth = static_cast<int>(round_up(wanted, wanted > 128 ? 64 : 32));
  if (format.parts != 1 || format.bytes != 2 || problem.factors[value_pass].type != problem.type ||
      sharing > 3 || loaders > 2 || keys < 32 || keys > 128)
    return {};
  const Crews crews = Crews{sharing, 1, loaders}.on(device);
  Launch launch{.skeleton = matrix_attention_skeletons[device.matrix_units],
                .variant = {},
                .axes = {},
                .group_size = 128 * crews.count()};
  const TileSize tile{64 * sharing, depth, keys, splits};
  const List<Lanes> lanes =
      deal_attention(launch, problem, factors, format.width(), tile, false, device);
  const Staging staging(problem, format, lanes, {0, 1, value_pass});
  // Scores and sums, and room to work.
  const int registers = keys / 2 + depth / 2 + (sharing == 3 ? 56 : 80);

  if (!define_ring(launch, format, factors.a_pass, crews,
                   {registers, std::max(tile.m, keys) * depth * 2, tile.m * depth * 2, tile,
                    std::max(keys, depth)},
                   staging, device))
    return {};

  // Dealing to and fro is even if the groups are a multiple of the tiles of one head.
  const std::int64_t tiles = launch.groups[0],
                     whole = device.compute_units / launch.sizes[4] * launch.sizes[4];
  const bool is_free =
      whole > 0 && divide_up(tiles, whole) == divide_up(tiles, device.compute_units);
  launch.groups[0] = std::min<std::int64_t>(tiles, is_free ? whole : device.compute_units);
  return with_merge(launch, format.width(), 1, device);
}

[[gnu::cold]] inline List<Launch> configure_attention(const Problem& problem, const Knobs& knobs,
                                                      const DeviceTraits& device) {
  return knobs.size() == 4 ? configure_matrix_attention(problem, knobs, device)
                           : configure_portable_attention(problem, knobs, device);
}

/// Enough splits of the keys for `wanted` tiles in all, if each still has `least` keys.
inline int key_splits(const Factors& factors, int tile_m, std::int64_t wanted, std::int64_t least) {
  const std::int64_t tiles =
      factors.count(Factors::batch) * divide_up(factors.count(Factors::m), tile_m);
  const std::int64_t keys = factors.count(Factors::k);
  return keys < 8 * least
             ? 1
             : floor_power_of_two(std::min({wanted / tiles, keys / least, std::int64_t{64}}));
}

inline Knobs guess_matrix_attention(const Problem& problem, const Factors& factors,
                                    const DeviceTraits& device) {
  const std::int64_t batches = factors.count(Factors::batch), queries = factors.count(Factors::m);
  Knobs best;
  std::int64_t least = 0;
  for (const int sharing : {1, 2, 3}) {
    for (const int keys : {128, 64}) {
      const Knobs knobs{sharing == 3 ? 4 : sharing, 1, keys,
                        key_splits(factors, 64 * sharing, device.compute_units, 128)};
      const std::int64_t rounds =
          divide_up(batches * divide_up(queries, 64 * sharing) * knobs[3], device.compute_units);
      // Crews hide each other's waits, so a step takes less than in proportion.
      const std::int64_t time =
          rounds * (divide_up(factors.count(Factors::k), knobs[3] * keys) * (keys + 16) + 128) *
          (2 * sharing + 3);
      if ((!best.empty() && time >= least) ||
          configure_matrix_attention(problem, knobs, device).empty())
        continue;
      best = knobs;
      least = time;
    }
  }
  return best;
}

/// Empty if no schedule fits the problem and the device.
[[gnu::cold]] inline Knobs guess_attention(Problem& problem, const DeviceTraits& device) {
  problem.arrange_like(problem.first_output());
  const Factors factors = attention_factors(problem);
  if (!suits_attention(problem, factors)) return {};
  if (Knobs knobs = guess_matrix_attention(problem, factors, device); !knobs.empty()) return knobs;

  const bool on_gpu = device.schedules == Schedules::gpu;
  const std::int64_t depth = factors.count(Factors::n), queries = factors.count(Factors::m);
  const int own_m = on_gpu ? 4 : device.native_float_width >= 16 && queries > 16 ? 32 : 16;
  const int own_n = on_gpu || device.native_float_width >= 16 ? 8 : 4;
  const int least_across = std::max(ceil_power_of_two(divide_up(depth, own_n)), 8);
  int down = std::min(ceil_power_of_two(divide_up(queries, own_m)), (on_gpu ? 64 : 128) / own_m);
  while (down > (on_gpu ? 4 : 1) &&
         factors.count(Factors::batch) * divide_up(queries, own_m * down) < device.compute_units)
    down /= 2;
  for (; down >= 1; down /= 2) {
    // Few queries leave work-items to share out more keys.
    const int across = on_gpu
                           ? std::max(least_across, std::min(32 / down, ceil_power_of_two(depth)))
                           : least_across;
    for (int keys = on_gpu ? std::max(32, 2 * across) : own_n * across; keys >= across; keys /= 2) {
      Knobs knobs{own_m, down, across, keys,
                  key_splits(factors, own_m * down, (on_gpu ? 4 : 1) * device.compute_units, 64)};
      if (!configure_portable_attention(problem, knobs, device).empty()) return knobs;
    }
  }
  return {};
}

inline constexpr Family attention_family{guess_attention, configure_attention,
                                         &portable_attention_skeleton, R"cl(
#undef RANK
#define RANK 4
#define FIRST_K 1
#define FIRST_M 2
#define FIRST_N 3
#define A_PASS 0
#define RAGGED 7
#define VARIES 0
#define VERBATIM 0
#define EARLY 0
#define OWN_M 4
#define ACROSS 16
#define TILE_M 16
#define TILE_N 128
#define TILE_K 16
#define SPLIT 0
#define PHASE 0
                                         )cl"};

}  // namespace clfuse::detail
CLFUSE_END_COLD
