// What the schedules for products share: the sorting of axes, and the division into tiles.
#pragma once

#include <algorithm>

#include "clfuse/kernels/schedule.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// A problem's axes in the four groups of factors_source.
struct Factors {
  enum Group { batch, k, m, n };

  List<Axis> groups[4];
  int a_pass = 0;  ///< Of the two factors, a is the one that the outputs do not run along.
  bool runs_along_batch = false;

  Factors() = default;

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
    fill_empty_groups(problem);
  }

  void fill_empty_groups(const Problem& problem) {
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

  /// Whether a factor's vectors should lie along k: it is no more scattered that way, and they
  /// are aligned or padding to whole vectors adds at most a third.
  bool lies_along_k(const Problem& problem, Group own, int width) const {
    const int slot = main_slot(problem, own == m ? a_pass : 1 - a_pass);
    const Axis& along = groups[k].back();
    const std::int64_t across = magnitude(groups[own].back().strides[slot]);
    const bool is_aligned = along.strides[slot] == 1 && across % width == 0;
    return across != 1 && (groups[k].size() == 1 || is_aligned ||
                           3 * round_up(along.extent, width) <= 4 * along.extent);
  }

  /// Pads the last axis of a group to whole vectors. Returns whether that adds anything.
  bool pad(Group group, int width) {
    Axis& last = groups[group].back();
    last.steps = round_up(last.extent, width);
    return last.steps != last.extent;
  }
};

/// A group's share of a product.
struct TileSize {
  int m, n, k;
  int splits;  ///< Wanted of k among groups.
};

/// Completes a launch for factors_source, of one group for each tile. `vector_group` has, for each
/// pass, the group whose last axis the vectors lie along. Returns how they lie in each slot.
[[gnu::cold]] inline List<Lanes> deal_tiles(Launch& launch, const Problem& problem, Factors factors,
                                            const Factors::Group* vector_group, int width,
                                            TileSize tile, const DeviceTraits& device) {
  int ragged = 0, verbatim = 0;
  for (int pass = 0; pass <= problem.passes; ++pass) {
    if (factors.pad(vector_group[pass], width)) ragged |= 1 << (vector_group[pass] - Factors::k);
    if (pass < problem.passes && problem.factors[pass].is_verbatim) verbatim |= 1 << pass;
  }
  int last_of[4] = {};
  for (int group = 0; group < 4; ++group) {
    for (const Axis& axis : factors.groups[group]) last_of[group] = launch.axes.add(axis);
  }

  const std::int64_t m = factors.count(Factors::m), n = factors.count(Factors::n),
                     k = factors.count(Factors::k), batches = factors.count(Factors::batch);
  const std::int64_t span = round_up(std::max<std::int64_t>(divide_up(k, tile.splits), 1), tile.k);
  const std::int64_t splits = std::max<std::int64_t>(divide_up(k, span), 1);
  const std::int64_t sizes[] = {m,      n,      k, span, divide_up(m, tile.m), divide_up(n, tile.n),
                                splits, batches};
  std::copy(std::begin(sizes), std::end(sizes), launch.sizes);
  launch.groups[0] = batches * sizes[4] * sizes[5] * splits;
  launch.scratch_bytes = splits > 1 ? splits * batches * m * n * problem.term_bytes : 0;

  List<Lanes> lanes(problem.slots.size());
  std::int64_t early = 0;
  for (int slot = 0; slot < lanes.size(); ++slot) {
    const Slot& about = problem.slots[slot];
    if (slot < 63 && about.pass == problem.passes && !about.masked)
      early |= std::int64_t{1} << slot;
    const Vectors vectors{width, last_of[vector_group[about.pass]]};
    lanes[slot] = vectors.lanes(problem, launch.axes, slot);
  }
  define_common(launch, problem, device, width, lanes);
  launch.variant += "#define VARIES";
  for (int slot = 0; slot < lanes.size(); ++slot) {
    std::int64_t axes = 0;
    for (int at = 0; at < launch.axes.size(); ++at)
      axes |= std::int64_t{launch.axes[at].strides[slot] != 0} << at;
    launch.variant += join({slot > 0 ? ", " : " ", axes});
  }
  launch.variant += "\n";
  launch.define("FIRST_K", last_of[Factors::batch] + 1);
  launch.define("FIRST_M", last_of[Factors::k] + 1);
  launch.define("FIRST_N", last_of[Factors::m] + 1);
  launch.define("RAGGED", ragged);
  launch.define("VERBATIM", verbatim);
  launch.define("EARLY", early);
  launch.define("TILE_M", tile.m);
  launch.define("TILE_N", tile.n);
  launch.define("TILE_K", tile.k);
  launch.define("SPLIT", splits > 1);
  return lanes;
}

/// The same for product_source. `along_k` says of a and b whether their vectors lie that way.
[[gnu::cold]] inline List<Lanes> deal_product(Launch& launch, const Problem& problem,
                                              const Factors& factors, const bool (&along_k)[2],
                                              int width, TileSize tile,
                                              const DeviceTraits& device) {
  Factors::Group vector_group[] = {Factors::n, Factors::n, Factors::n};
  vector_group[factors.a_pass] = along_k[0] ? Factors::k : Factors::m;
  vector_group[1 - factors.a_pass] = along_k[1] ? Factors::k : Factors::n;
  launch.define("A_PASS", factors.a_pass);
  launch.define("THIN", 2 * factors.count(Factors::m) <= tile.m);
  launch.define("A_ALONG_K", along_k[0]);
  launch.define("B_ALONG_K", along_k[1]);
  return deal_tiles(launch, problem, factors, vector_group, width, tile, device);
}

/// The launch, and if it splits k, a second that merges the splits.
[[gnu::cold]] inline List<Launch> with_merge(Launch launch, int width, int most_sharers,
                                             const DeviceTraits& device) {
  List<Launch> launches{launch};
  launches[0].define("PHASE", 0);
  const std::int64_t splits = launch.sizes[6];
  if (splits == 1) return launches;
  const std::int64_t vectors = launch.sizes[7] * launch.sizes[0] * launch.sizes[1] / width;
  // Work-items share the splits of a vector where there are too few vectors to fill the device.
  int sharers = 1;
  while (sharers < most_sharers && launch.group_size % (16 * sharers) == 0 &&
         8 * sharers <= splits && vectors * sharers < 512 * device.compute_units)
    sharers *= 2;
  launch.groups[0] = divide_up(vectors * sharers, launch.group_size);
  launch.is_main = false;
  launch.define("SHARERS", sharers);
  launch.define("PHASE", 1);
  launches.add(launch);
  return launches;
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
