// The schedules for steps with reductions.
#pragma once

#include "clfuse/kernels/teams.hpp"
#include "clfuse/kernels/text/reduce.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

struct ReduceKnobs {
  int width;
  int threads;  ///< In a team.
  int group;
  int keep;  ///< The most vectors of a row that a work-item holds.
  int rows;  ///< For each team at a time.
  int fill;  ///< Rows are split until each compute unit has about this many groups.
};

/// Counts such as 3 and 6 fit the usual row lengths better than powers of two alone.
constexpr int rounded_items(std::int64_t items) {
  const int power = ceil_power_of_two(items);
  if (items == 9) return 9;  // The taps of a 3 x 3 window.
  return power >= 4 && items <= power / 4 * 3 ? power / 4 * 3 : power;
}

inline bool rereads_rows(const Problem& problem) {
  return has_element_outputs(problem) || problem.passes > 1;
}

/// The most elements that a GPU's work-item takes at a time, for its registers' sake.
inline int most_held(const Problem& problem) { return rereads_rows(problem) ? 64 : 128; }

/// The inputs and indices that do not vary along `axis`, or without one the inputs that do not vary
/// along a row, as a set of slots.
inline std::int64_t constant_slots(const Problem& problem, const Axis* axis) {
  std::int64_t set = 0;
  for (int slot = 0; slot < std::min(problem.slots.size(), 63); ++slot) {
    const Slot& about = problem.slots[slot];
    const bool varies =
        axis != nullptr ? axis->strides[slot] != 0 : varies_along_rows(problem, slot);
    const bool qualifies = about.kind == ArgumentKind::input
                               ? !about.masked
                               : about.kind == ArgumentKind::index && axis != nullptr;
    if (!varies && qualifies) set |= std::int64_t{1} << slot;
  }
  return set;
}

/// How many loads in each column the rows along an axis have in common.
inline int loads_in_common(const Problem& problem, int axis) {
  const std::int64_t set =
      constant_slots(problem, &problem.axes[axis]) & ~constant_slots(problem, nullptr);
  return __builtin_popcountll(static_cast<std::uint64_t>(set));
}

/// The inputs that a work-item's rows have in common, if those lie along the outermost axis.
inline std::int64_t common_inputs(const Problem& problem) {
  const bool tiles = (is_over_broadcast(problem) || is_over_windows(problem)) &&
                     last_axis_outside_rows(problem) > 0 && loads_in_common(problem, 0) > 0;
  return tiles ? constant_slots(problem, &problem.axes[0]) : 0;
}

/// How many groups can hold one row between them. They wait for each other, so all must be able
/// to run at once, which only NVIDIA's GPUs are known to promise.
inline int most_chained(const DeviceTraits& device) {
  return device.ptx_target >= 70 && device.schedules == Schedules::gpu ? device.compute_units / 2
                                                                       : 1;
}

[[gnu::cold]] inline List<Launch> configure_reduce(const Problem& problem, const Knobs& knobs,
                                                   const DeviceTraits& device) {
  const auto [width, threads, group, keep, most_rows, fill] =
      ReduceKnobs{knobs[0], knobs[1], knobs[2], knobs[3], knobs[4], knobs[5]};
  const bool on_gpu = device.schedules == Schedules::gpu;
  const std::int64_t common = most_rows > 1 ? common_inputs(problem) : 0;
  const int each = common != 0 && problem.axes[0].extent == 3 ? std::min(most_rows, 3) : most_rows;
  if (threads > group ||
      (on_gpu ? keep * each * width > most_held(problem) : keep * each > 4096 || group > 1))
    return {};
  Rows rows(problem, width);

  const std::int64_t row_stride = common != 0 ? rows.count / problem.axes[0].extent : 1;
  const std::int64_t blocks =
      divide_up(divide_up(rows.count / row_stride, each) * row_stride, group / threads);

  const bool rereads = rereads_rows(problem);
  const std::int64_t holders = std::max<std::int64_t>(divide_up(rows.columns, threads * keep), 1);
  const bool chained =
      rereads && holders > 1 && holders <= most_chained(device) && each == 1 && threads >= 32;
  const bool fits = holders == 1 || chained;
  const std::int64_t needed = divide_up(rows.columns, threads * (chained ? holders : 1));
  // On a CPU only the reducers with several fields gain from a batch.
  const int batch =
      std::min(keep, on_gpu || (problem.partial_words > 1 && rows.columns >= 16) ? 4 : 1);
  const int unroll = on_gpu && fits ? rounded_items(needed) : batch;
  const std::int64_t span = fits ? std::max<std::int64_t>(needed * threads, 1)
                                 : span_for(rows.columns, threads * unroll, threads, blocks,
                                            fill * device.compute_units, on_gpu ? 4 : 4096 / each);
  if (!rows.deal(problem, device, threads, group, span, blocks, each)) return {};

  Launch& launch = rows.launch;
  const int items = on_gpu && fits ? unroll : rereads && launch.groups[1] == 1 ? keep : 0;
  std::int64_t per_row = 0;
  for (int slot = problem.slots.size() - 1; slot >= problem.first_output(); --slot) {
    per_row = 2 * per_row + (problem.slots[slot].per_row ? 1 : 0);
  }
  launch.skeleton = &reduce_skeleton;
  launch.sizes[6] = row_stride;
  // A pass costs a read of the row or a wait for other groups. Only plain rows of floats leave time
  // for the extra arithmetic that saves the wait.
  const bool is_plain =
      !rows.across && rows.vectors.shifted_to == none && problem.widest_bytes() >= 4;
  launch.wants_one_pass = rereads && (needed > items || (chained && is_plain));
  launch.define("ITEMS", items);
  launch.define("UNROLL", unroll);
  launch.define("STREAM", needed > items);
  launch.define("PER_ROW", per_row);
  launch.define("PER_ELEMENT", has_element_outputs(problem));
  launch.define("FIXED", is_over_broadcast(problem) ? constant_slots(problem, nullptr) : 0);
  launch.define("COMMON", common);
  return rows.phases(problem, device, chained, has_element_outputs(problem));
}

inline ReduceKnobs guess_reduce_on_cpu(const Problem& problem, const Rows& rows) {
  constexpr int cached_bytes = 256 << 10;
  const bool rereads = rereads_rows(problem);
  const bool has_fields = 4 * problem.partial_words > problem.term_bytes;
  int width = rows.vectors.width;
  // Across rows, light work gains more from whole, aligned vectors than from wide ones.
  if (rows.across && rows.lanes_are_neighbours(problem) && !is_over_windows(problem) &&
      !has_fields && problem.operations == 0 && width * problem.widest_bytes() == 64 &&
      rows.launch.axes.back().extent % width == width / 2)
    width /= 2;
  // Going down many columns at once keeps to whole pages.
  int each = rows.across && rows.lanes_are_neighbours(problem)
                 ? std::min(rereads ? 16 : 64, ceil_power_of_two(rows.count))
                 : 1;
  // A reducer with several fields waits on its own last step, so rows run side by side.
  if (!rows.across && !rereads && has_fields && rows.columns >= 8 && rows.count >= 64) each = 4;
  // Two rows at a time keep more of the memory busy.
  if (!rows.across && !rereads && rows.columns >= 1024 && rows.count >= 64) each = 2;
  if (common_inputs(problem) != 0) each = 4;
  // The few taps of a window are best summed in registers.
  if (is_over_windows(problem) ||
      (rows.across && !is_over_broadcast(problem) && rows.columns <= 16))
    each = 1;
  const int keep =
      floor_power_of_two(cached_bytes / (std::max(problem.kept_bytes, 4) * width * each));
  return {width, 1, 1, std::min(rereads ? keep : 4, 4096 / each), each, 4};
}

/// Each work-item takes several rows that share loads, and teams are as small as fills the device.
inline ReduceKnobs guess_reduce_over_broadcast(const Problem& problem, const Rows& rows,
                                               const DeviceTraits& device) {
  const int width = rows.vectors.width;
  const int group = rows.largest_group(problem, device, 128);
  const int most_rows = std::max(32 / (width * problem.partial_words), 1);
  const int each =
      common_inputs(problem) != 0
          ? floor_power_of_two(std::min(most_rows, ceil_power_of_two(problem.axes[0].extent)))
          : 1;
  const int threads = floor_power_of_two(
      std::min({std::int64_t{1024} * device.compute_units * each / rows.count, rows.columns / 8,
                std::int64_t{rows.across ? group / 32 : group}}));
  return {width, threads, group, 1, each, 8};
}

inline ReduceKnobs guess_reduce_on_gpu(const Problem& problem, const Rows& rows,
                                       const DeviceTraits& device) {
  const bool rereads = rereads_rows(problem);
  if (!rereads && is_over_broadcast(problem))
    return guess_reduce_over_broadcast(problem, rows, device);
  const int width = rows.vectors.width;
  const int vector_bytes = width * problem.widest_bytes();
  // About 32 registers of kept values.
  int keep = std::clamp(floor_power_of_two(128 / (std::max(problem.kept_bytes, 4) * width)), 1, 16);
  // The taps of a window take more work to find and weigh than to read, so rows share that work.
  if (!rereads && is_over_windows(problem) && problem.operations > 0 &&
      common_inputs(problem) != 0) {
    const int each = std::min({32 / width, ceil_power_of_two(problem.axes[0].extent),
                               floor_power_of_two(rows.count / (256 * device.compute_units))});
    if (each > 1) return {width, 1, rows.largest_group(problem, device, 128), 1, each, 8};
  }
  if (!rereads && rows.across && rows.columns <= 16)
    keep = std::min(ceil_power_of_two(rows.columns), most_held(problem) / width);
  // Across rows, the teams of a group read whole cache lines between them.
  const int least_teams =
      rows.across ? std::min(ceil_power_of_two(rows.count), std::max(128 / vector_bytes, 4)) : 1;
  const auto most_threads = [&](int group) {
    return std::max(rows.largest_group(problem, device, group) / least_teams, 1);
  };

  // A team is as small as gives each member a few loads. One that only reads can be smaller still,
  // down to a warp, as long as the rows fill the device.
  const std::int64_t busy = std::int64_t{1024} * device.compute_units;
  int threads = ceil_power_of_two(divide_up(rows.columns, std::min(keep, 4)));
  if (!rereads)
    threads =
        std::min(threads, std::max(rows.across ? 1 : 32,
                                   floor_power_of_two((rows.across ? 4 : 1) * busy / rows.count)));
  if (!rows.across)
    threads = std::max(threads, std::min(ceil_power_of_two(divide_up(rows.columns, 2)), 8));
  const std::int64_t holders = divide_up(rows.columns, most_threads(256) * keep);
  const bool is_alone =
      rereads && holders > 1 && (holders == 2 || (most_chained(device) == 1 && holders <= 4));
  threads = std::min(threads, most_threads(is_alone ? (holders == 2 ? 512 : 1024) : 256));
  if (rereads && holders > std::max(most_chained(device), 4)) keep = std::min(keep, 4);
  const int group =
      rows.largest_group(problem, device, std::max(threads * least_teams, rows.across ? 256 : 128));

  // Short rows come several at a time, for 32 bytes of loads.
  const std::int64_t items = std::max<std::int64_t>(divide_up(rows.columns, threads), 1);
  const int each = rows.count * threads >= 4 * busy && threads <= 32
                       ? std::min(floor_power_of_two(32 / (items * vector_bytes)), 4)
                       : 1;
  return {width, threads,
          group, each > 1 ? std::min(keep, ceil_power_of_two(items)) : keep,
          each,  std::max(1024 / group, 1)};
}

/// Over a broadcast, puts last an axis that suits lanes, and first the one with most in common.
inline void arrange_for_reuse(Problem& problem) {
  const int last = last_axis_outside_rows(problem);
  for (int at = 0; at < last; ++at) {
    if (!suits_lanes(problem, problem.axes[last]) && suits_lanes(problem, problem.axes[at]))
      std::swap(problem.axes[at], problem.axes[last]);
  }
  for (int at = 1; at < last; ++at) {
    if (loads_in_common(problem, at) > loads_in_common(problem, 0))
      std::swap(problem.axes[at], problem.axes[0]);
  }
}

[[gnu::cold]] inline Knobs guess_reduce(Problem& problem, const DeviceTraits& device) {
  problem.arrange_like(dominant_slot(problem));
  if (is_over_broadcast(problem)) arrange_for_reuse(problem);
  problem.across = lies_across(problem, device);
  const Rows rows(problem, width_for_rows(problem, device));
  const ReduceKnobs k = device.schedules == Schedules::gpu
                            ? guess_reduce_on_gpu(problem, rows, device)
                            : guess_reduce_on_cpu(problem, rows);
  return {k.width, k.threads, k.group, k.keep, k.rows, k.fill};
}

inline constexpr Family reduce_family{guess_reduce, configure_reduce, &reduce_skeleton,
                                      general_rows};

}  // namespace clfuse::detail
CLFUSE_END_COLD
