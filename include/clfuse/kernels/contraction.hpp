// The schedules for products.
#pragma once

#include <algorithm>

#include "clfuse/kernels/schedule.hpp"
#include "clfuse/kernels/text/contraction.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// A problem's axes in the four groups of factors_source.
struct Factors {
  enum Group { batch, k, m, n };

  List<Axis> groups[4];
  int a_pass = 0;  ///< Of the two factors, a is the one that the outputs do not run along.
  bool runs_along_batch = false;

  [[gnu::cold]] explicit Factors(const Problem& problem) {
    const int output = problem.first_output();
    const Axis* finest = nullptr;
    for (const Axis& axis : problem.axes) {
      const std::int64_t stride = magnitude(axis.strides[output]);
      if (stride != 0 && (finest == nullptr || stride < magnitude(finest->strides[output])))
        finest = &axis;
    }
    if (finest != nullptr) {
      a_pass = varies(problem, 1, *finest) ? 0 : 1;
      runs_along_batch = varies(problem, 0, *finest) && varies(problem, 1, *finest);
    }
    for (const Axis& axis : problem.axes) {
      const bool in_a = varies(problem, a_pass, axis);
      const bool in_b = varies(problem, 1 - a_pass, axis);
      groups[axis.along_row ? k : in_a ? (in_b ? batch : m) : n].add(axis);
    }
    for (List<Axis>& group : groups) {
      if (group.empty()) group.add({1, false, List<std::int64_t>(problem.slots.size())});
    }
  }

  static bool varies(const Problem& problem, int pass, const Axis& axis) {
    for (int slot = 0; slot < problem.slots.size(); ++slot) {
      if (problem.slots[slot].pass == pass && axis.strides[slot] != 0) return true;
    }
    return false;
  }

  /// The largest input of a factor, or failing that any of its slots.
  static int main_slot(const Problem& problem, int pass) {
    int best = none;
    for (int slot = 0; slot < problem.slots.size(); ++slot) {
      if (problem.slots[slot].pass == pass &&
          (best == none || problem.footprint(slot) > problem.footprint(best)))
        best = slot;
    }
    return best == none ? problem.first_output() : best;
  }

  /// With its padding, once there is any.
  std::int64_t count(Group group) const {
    std::int64_t product = 1;
    for (const Axis& axis : groups[group]) product *= axis.steps;
    return product;
  }

  /// Whether a factor's vectors should lie along k: it is no more scattered that way, and padding
  /// to whole vectors adds at most a third.
  bool lies_along_k(const Problem& problem, Group own, int width) const {
    const int slot = main_slot(problem, own == m ? a_pass : 1 - a_pass);
    const Axis& along = groups[k].back();
    const std::int64_t across = magnitude(groups[own].back().strides[slot]);
    return across != 1 &&
           (groups[k].size() == 1 || 3 * round_up(along.extent, width) <= 4 * along.extent);
  }

  /// Pads the last axis of a group to whole vectors. Returns whether that adds anything.
  bool pad(Group group, int width) {
    Axis& last = groups[group].back();
    last.steps = round_up(last.extent, width);
    return last.steps != last.extent;
  }
};

struct ProductKnobs {
  int own_m, own_n;  ///< The sums in a work-item's registers.
  int down, across;  ///< A tile in such blocks.
  int depth;         ///< Of a step along k.
  int splits;        ///< Of k among groups.
};

inline int product_width(const Problem& problem, const DeviceTraits& device) {
  return device.schedules == Schedules::gpu ? 4 : problem.term_bytes == 8 ? 8 : 16;
}

[[gnu::cold]] inline List<Launch> configure_product(const Problem& problem, const Knobs& knobs,
                                                    const DeviceTraits& device) {
  const auto [most_rows, own_n, down, across, depth, wanted_splits] =
      ProductKnobs{knobs[0], knobs[1], knobs[2], knobs[3], knobs[4], knobs[5]};
  const bool on_gpu = device.schedules == Schedules::gpu;
  const int width = product_width(problem, device);
  // Six rows of two registers leave a CPU with sixteen just enough for the factors.
  const int own_m = on_gpu || most_rows < 8 ? most_rows : most_rows / 4 * 3;
  if (std::max({own_m, own_n, down, across, depth}) > 1024) return {};
  const int tile_m = own_m * down;
  const int tile_n = own_n * across;
  const std::int64_t local_elements =
      on_gpu ? 2 * depth * (tile_m + tile_n + 8)
             : (tile_m + width) * (depth + width) + tile_n * (depth + tile_m);
  if (own_n % width != 0 || depth % width != 0 || tile_m % width != 0 ||
      local_elements * problem.term_bytes > device.local_memory_bytes ||
      own_m * own_n * problem.term_bytes > (on_gpu ? 512 : 2048) ||
      (on_gpu && (own_m < 4 || down * across > device.max_group_size ||
                  depth * (tile_m + tile_n) > 64 * down * across))) {
    return {};
  }

  Factors factors(problem);
  const bool along_k[] = {factors.lies_along_k(problem, Factors::m, width),
                          factors.lies_along_k(problem, Factors::n, width)};
  const int ragged = ((along_k[0] || along_k[1]) && factors.pad(Factors::k, width) ? 1 : 0) |
                     (!along_k[0] && factors.pad(Factors::m, width) ? 2 : 0) |
                     (factors.pad(Factors::n, width) ? 4 : 0);
  Launch launch{.skeleton = on_gpu ? &tiled_product_skeleton : &packed_product_skeleton,
                .variant = {},
                .axes = {},
                .group_size = on_gpu ? down * across : 1};
  int last_of[4] = {};
  for (int group = 0; group < 4; ++group) {
    for (const Axis& axis : factors.groups[group]) last_of[group] = launch.axes.add(axis);
  }

  const std::int64_t m = factors.count(Factors::m), n = factors.count(Factors::n),
                     k = factors.count(Factors::k);
  const std::int64_t batches = factors.count(Factors::batch);
  const std::int64_t span = round_up(std::max<std::int64_t>(divide_up(k, wanted_splits), 1), depth);
  const std::int64_t splits = std::max<std::int64_t>(divide_up(k, span), 1);
  const std::int64_t sizes[] = {m,      n,      k, span, divide_up(m, tile_m), divide_up(n, tile_n),
                                splits, batches};
  std::copy(std::begin(sizes), std::end(sizes), launch.sizes);
  launch.groups[0] = batches * sizes[4] * sizes[5];
  launch.groups[1] = splits;
  launch.scratch_bytes = splits > 1 ? splits * batches * m * n * problem.term_bytes : 0;

  List<Lanes> lanes(problem.slots.size());
  for (int slot = 0; slot < lanes.size(); ++slot) {
    const int pass = problem.slots[slot].pass;
    const int side = pass == factors.a_pass ? 0 : 1;
    const Factors::Group group = pass == 2       ? Factors::n
                                 : along_k[side] ? Factors::k
                                 : side == 0     ? Factors::m
                                                 : Factors::n;
    lanes[slot] = Vectors{width, last_of[group]}.lanes(problem, launch.axes, slot);
  }
  define_common(launch, problem, device, width, lanes);
  launch.variant += "#define FIXED 0\n#define COMMON 0\n";
  launch.define("FIRST_K", last_of[Factors::batch] + 1);
  launch.define("FIRST_M", last_of[Factors::k] + 1);
  launch.define("FIRST_N", last_of[Factors::m] + 1);
  launch.define("A_PASS", factors.a_pass);
  launch.define("A_ALONG_K", along_k[0]);
  launch.define("B_ALONG_K", along_k[1]);
  launch.define("RAGGED", ragged);
  launch.define("OWN_M", own_m);
  launch.define("OWN_N", own_n);
  launch.define("TILE_M", tile_m);
  launch.define("TILE_N", tile_n);
  launch.define("TILE_K", depth);
  launch.define("SPLIT", splits > 1);

  List<Launch> launches{launch};
  launches[0].define("PHASE", 0);
  if (splits == 1) return launches;
  launch.groups[0] = divide_up(batches * m * n / width, launch.group_size);
  launch.groups[1] = 1;
  launch.define("PHASE", 1);
  launches.add(launch);
  return launches;
}

/// Halves the tile, and in the end the depth, until the device can hold it.
inline Knobs shrunk_to_fit(const Problem& problem, Knobs knobs, const DeviceTraits& device) {
  const int width = product_width(problem, device);
  while (configure_product(problem, knobs, device).empty()) {
    int& down = knobs[2];
    int& across = knobs[3];
    int& depth = knobs[4];
    const int least_down = device.schedules == Schedules::gpu ? 4 : 8;
    if (depth > 2 * width &&
        (depth >= 64 || down * across <= 64 || down * across <= device.max_group_size)) {
      depth /= 2;
    } else if (down > least_down || across > 1) {
      (down > least_down && (down >= across || across == 1) ? down : across) /= 2;
    } else if (depth > width) {
      depth /= 2;
    } else {
      fail({"matmul: the device has too little local memory: ", device.local_memory_bytes,
            " bytes"});
    }
  }
  return knobs;
}

/// The shape of tile, and the split of k, whose work is estimated to end soonest.
inline Knobs guess_tiled_product(const Problem& problem, const Factors& factors,
                                 const DeviceTraits& device) {
  struct Tiling {
    int own_m, own_n, down, across;
    double cost;  ///< Of each multiplication, next to the best tile's, as measured on an H100.
  };
  constexpr Tiling tilings[] = {{8, 8, 8, 16, 1.0},   {8, 8, 16, 8, 1.06}, {8, 4, 16, 16, 1.1},
                                {8, 8, 8, 8, 1.16},   {8, 4, 16, 8, 1.3},  {4, 8, 8, 16, 1.3},
                                {4, 4, 16, 16, 1.55}, {4, 4, 16, 8, 1.65}, {4, 4, 8, 16, 1.65},
                                {4, 4, 8, 8, 1.8},    {4, 4, 32, 4, 2.2},  {4, 4, 4, 32, 2.2}};
  // The windows of a convolution take registers to find, which a shorter step frees.
  const int depth = factors.groups[Factors::k].size() > 1 ? 8 : 16;
  const std::int64_t m = factors.count(Factors::m), n = factors.count(Factors::n),
                     k = factors.count(Factors::k);
  const std::int64_t batches = factors.count(Factors::batch);
  Knobs best;
  double least = 0;
  for (const Tiling& tiling : tilings) {
    const int tile_m = tiling.own_m * tiling.down, tile_n = tiling.own_n * tiling.across;
    for (int splits = 1; splits == 1 || (splits <= 256 && k / splits >= 32); splits *= 2) {
      // In multiplications on one compute unit. One that holds few work-items cannot hide latency.
      const std::int64_t turns = divide_up(
          batches * divide_up(m, tile_m) * divide_up(n, tile_n) * splits, device.compute_units);
      const double crowding =
          std::max(1.0, 0.5 + 192.0 / static_cast<double>(turns * tiling.down * tiling.across));
      double time = static_cast<double>(turns * tile_m * tile_n) *
                    static_cast<double>(divide_up(k, splits) + 32) * tiling.cost * crowding;
      if (splits > 1)
        time += 5e5 + 40.0 * static_cast<double>(splits * batches * m * n) / device.compute_units;
      if (!best.empty() && time >= least) continue;
      least = time;
      best = {tiling.own_m, tiling.own_n, tiling.down, tiling.across, depth, splits};
    }
  }
  return shrunk_to_fit(problem, best, device);
}

inline Knobs guess_packed_product(const Problem& problem, const Factors& factors,
                                  const DeviceTraits& device) {
  const int width = product_width(problem, device);
  const int own_n = device.native_float_width >= 16 ? 2 * width : width;
  const std::int64_t m = factors.count(Factors::m), n = factors.count(Factors::n);
  int down = std::clamp(ceil_power_of_two(divide_up(m, 6)), 8, 32);
  int across = std::min(ceil_power_of_two(divide_up(n, own_n)), 16 * width / own_n);
  const auto tiles = [&] {
    return factors.count(Factors::batch) * divide_up(m, 6 * down) * divide_up(n, own_n * across);
  };
  // Smaller tiles pack more, but keep every core busy.
  while (tiles() < 2 * device.compute_units && (down > 8 || across > 4))
    (6 * down >= own_n * across && down > 8 ? down : across) /= 2;
  const int splits = floor_power_of_two(
      std::min(device.compute_units / tiles(), factors.count(Factors::k) / 4096));
  return shrunk_to_fit(problem, {8, own_n, down, across, 128, splits}, device);
}

[[gnu::cold]] inline Knobs guess_product(Problem& problem, const DeviceTraits& device) {
  problem.arrange_like(problem.first_output());
  const Factors factors(problem);
  return device.schedules == Schedules::gpu ? guess_tiled_product(problem, factors, device)
                                            : guess_packed_product(problem, factors, device);
}

inline constexpr Family contraction_family{guess_product, configure_product,
                                           &tiled_product_skeleton, R"cl(
#undef RANK
#define RANK 4
#define FIXED 0
#define COMMON 0
#define FIRST_K 1
#define FIRST_M 2
#define FIRST_N 3
#define A_PASS 0
#define A_ALONG_K 1
#define B_ALONG_K 0
#define RAGGED 7
#define OWN_M 4
#define OWN_N 4
#define TILE_M 32
#define TILE_N 32
#define TILE_K 8
#define SPLIT 0
#define PHASE 0
                                           )cl"};

}  // namespace clfuse::detail
CLFUSE_END_COLD
