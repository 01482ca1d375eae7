// What the reduce and scan schedules share: how rows are dealt out to teams of work-items.
#pragma once

#include <algorithm>

#include "clfuse/kernels/schedule.hpp"
#include "clfuse/kernels/text/reducers.hpp"
#include "clfuse/kernels/text/teams.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// The largest input or output: the one whose order in memory is worth following.
inline int dominant_slot(const Problem& problem) {
  int best = 0;
  for (int slot = 1; slot < problem.slots.size(); ++slot) {
    if (problem.footprint(slot) > problem.footprint(best)) best = slot;
  }
  return best;
}

inline bool varies_along_rows(const Problem& problem, int slot) {
  return std::any_of(problem.axes.begin(), problem.axes.end(),
                     [&](const Axis& axis) { return axis.along_row && axis.strides[slot] != 0; });
}

inline int last_axis_outside_rows(const Problem& problem) {
  int last = 0;
  while (!problem.axes[last + 1].along_row) ++last;
  return last;
}

/// Whether every operand is much smaller than the space, so that arithmetic sets the pace.
inline bool is_over_broadcast(const Problem& problem) {
  const int slot = dominant_slot(problem);
  return problem.elements(false) * problem.elements(true) / 4 >
         problem.footprint(slot) / std::max(problem.slots[slot].bytes, 1);
}

/// Whether vectors along an axis would read nothing but neighbours as they go down the rows.
inline bool suits_lanes(const Problem& problem, const Axis& axis) {
  for (int slot = 0; slot < problem.first_output(); ++slot) {
    if (magnitude(axis.strides[slot]) > 1 && varies_along_rows(problem, slot)) return false;
  }
  return axis.extent >= 32;
}

/// Whether vectors should lie across the rows, because neighbouring rows are closer in memory than
/// the neighbours within one, or because a CPU gathers short rows faster than it folds their lanes.
inline bool lies_across(const Problem& problem, const DeviceTraits& device) {
  const Axis& outside = problem.axes[last_axis_outside_rows(problem)];
  if (is_over_broadcast(problem)) return suits_lanes(problem, outside);
  const std::int64_t length = problem.elements(true);
  if (device.schedules == Schedules::cpu && outside.extent >= 16 && length < 32) return true;
  const int slot = dominant_slot(problem);
  const std::int64_t between = magnitude(outside.strides[slot]);
  const std::int64_t within = magnitude(problem.axes.back().strides[slot]);
  return between != 0 && (within == 0 || between < within);
}

/// Whether rows are the few taps of a window, or of a filter, around each pixel of an image.
inline bool is_over_windows(const Problem& problem) {
  return problem.across && problem.elements(true) <= 64 &&
         std::any_of(problem.slots.begin(), problem.slots.end(), [](const Slot& slot) {
           return slot.kind == ArgumentKind::input && slot.masked;
         });
}

inline bool has_element_outputs(const Problem& problem) {
  return std::any_of(problem.slots.begin(), problem.slots.end(), [](const Slot& slot) {
    return slot.kind == ArgumentKind::output && !slot.per_row;
  });
}

/// A problem cut into vectors.
struct Rows {
  Launch launch;
  Vectors vectors;
  bool across = false;
  int outer_axes = 0;
  std::int64_t count = 1;    ///< Of rows, or of vectors of rows.
  std::int64_t columns = 1;  ///< Vectors in a row, or elements.

  [[gnu::cold]] Rows(const Problem& problem, int width) : across(problem.across) {
    launch.axes = problem.axes;
    launch.axes.sort([&](const Axis& a, const Axis& b) {
      return a.along_row == across && b.along_row != across;
    });
    int guide = dominant_slot(problem);
    for (int slot = problem.slots.size() - 1; slot >= 0; --slot) {
      if (problem.slots[slot].kind == ArgumentKind::output && !problem.slots[slot].per_row)
        guide = slot;
    }
    // Over a broadcast, the rows along the outermost axis may share loads.
    vectors = lay_vectors(launch, problem, width, guide, is_over_broadcast(problem) ? 0 : none);
    for (const Axis& axis : launch.axes) {
      (axis.along_row ? columns : count) *= axis.steps;
      outer_axes += axis.along_row == across ? 1 : 0;
    }
  }

  bool lanes_are_neighbours(const Problem& problem) const {
    return magnitude(launch.axes.back().strides[dominant_slot(problem)]) <= 1;
  }

  int words(const Problem& problem) const {
    return problem.partial_words * (across ? vectors.width : 1);
  }

  /// The largest group whose exchanges fit in local memory.
  int largest_group(const Problem& problem, const DeviceTraits& device, int wanted) const {
    return floor_power_of_two(std::min<std::int64_t>(
        {wanted, device.max_group_size, (device.local_memory_bytes - 64) / (8 * words(problem))}));
  }

  /// Completes the launch for teams of `threads` that take `each` rows at a time, in `blocks`
  /// blocks of a group's worth, with rows split into `span` columns. Returns false if the device
  /// cannot run it.
  [[gnu::cold]] bool deal(const Problem& problem, const DeviceTraits& device, int threads,
                          int group, std::int64_t span, std::int64_t blocks, int each) {
    const int width = vectors.width;
    if (width > 16 || threads > group || group > largest_group(problem, device, 1024)) return false;
    const std::int64_t splits = std::max<std::int64_t>(divide_up(columns, span), 1);
    launch.group_size = group;
    launch.groups[1] = splits;
    launch.scratch_bytes = splits > 1 ? 4 * words(problem) * count * splits * problem.passes : 0;
    const std::int64_t sizes[] = {
        count,
        columns,
        span,
        splits,
        problem.elements(true),
        blocks_per_group(blocks, std::min(span, columns) * width * each, splits, device)};
    std::copy(std::begin(sizes), std::end(sizes), launch.sizes);
    launch.groups[0] = divide_up(blocks, launch.sizes[5]);

    List<Lanes> lanes(problem.slots.size());
    for (int slot = 0; slot < lanes.size(); ++slot)
      lanes[slot] = vectors.lanes(problem, launch.axes, slot);
    define_common(launch, problem, device, width, lanes);
    launch.define("ACROSS", across);
    launch.define("OUTER", outer_axes);
    launch.define("RAGGED", vectors.shifted_to != none || launch.axes.back().extent % width != 0);
    launch.define("THREADS", threads);
    launch.define("SUBGROUP",
                  threads > 1 && group >= device.subgroup_size ? device.subgroup_size : 0);
    launch.define("WORDS", words(problem));
    launch.define("SPLIT", splits > 1);
    launch.define("ROWS", each);
    return true;
  }

  /// One launch, or one for each pass if the rows are split, or two if they are `chained`.
  [[gnu::cold]] List<Launch> phases(const Problem& problem, const DeviceTraits& device,
                                    bool chained, bool stores_elements) {
    launch.define("CHAINED", chained);
    // Much further ahead, and the cache drops what was fetched before it is used.
    if (chained)
      launch.define("AHEAD", device.ptx_target > 0
                                 ? device.compute_units * 3 / 4 * 256 / launch.group_size
                                 : 0);
    const bool split = launch.groups[1] > 1;
    if (chained) {
      launch.scratch_bytes =
          round_up(8 * words(problem) + 2 * launch.scratch_bytes, 8 * launch.group_size);
      launch.groups[0] *= std::exchange(launch.groups[1], 1);
    }
    List<Launch> launches;
    for (int phase = split ? 0 : problem.passes; phase <= problem.passes;
         phase += chained ? problem.passes : 1) {
      Launch& next = launches[launches.add(launch)];
      next.define("PHASE", phase);
      if (phase == 0 && chained) next.groups[0] = launch.scratch_bytes / (8 * launch.group_size);
      if (phase == problem.passes && !stores_elements) next.groups[1] = 1;
    }
    return launches;
  }
};

/// The columns for each group, a multiple of `step`, such that about `wanted` groups have work.
/// No work-item adds so many terms in a row that their rounding errors pile up.
inline std::int64_t span_for(std::int64_t columns, std::int64_t step, int threads,
                             std::int64_t groups, std::int64_t wanted, std::int64_t least_steps) {
  constexpr std::int64_t least_span = 32, most_terms = 16384, most_splits = 65535;
  const std::int64_t splits = 2 * groups > wanted ? 1 : wanted / groups;
  std::int64_t span = std::max({divide_up(columns, splits), least_steps * step, least_span});
  span = std::max(std::min(span, most_terms * threads), divide_up(columns, most_splits));
  return round_up(span, step);
}

/// A width that does not leave most lanes of a short row empty, nor split a GPU's stores.
inline int width_for_rows(const Problem& problem, const DeviceTraits& device) {
  const Rows rows(problem, 1);
  const Axis& last = rows.launch.axes.back();
  int width = full_width(problem, device);
  // Finding a tap of a window takes longer than loading 16 bytes of it.
  if (is_over_windows(problem) && last.extent % 8 == 0) width = std::max(width, 8);
  while (width > 1 && last.extent < (rows.across ? 2 : 3) * width && last.extent % width != 0)
    width /= 2;
  for (int slot = 0;
       rows.across && device.schedules == Schedules::gpu && slot < problem.slots.size(); ++slot) {
    if (problem.slots[slot].kind != ArgumentKind::output || problem.slots[slot].per_row) continue;
    while (!Vectors{width, rows.vectors.axis}.is_aligned(problem, rows.launch.axes, slot))
      width /= 2;
  }
  return width;
}

/// Their #defines in the variant of `kernel_source`.
inline constexpr std::string_view general_rows = R"cl(
#define ACROSS 0
#define OUTER 1
#define RAGGED 1
#define THREADS 64
#define SUBGROUP 0
#define WORDS 64
#define SPLIT 0
#define PHASE PASSES
#define CHAINED 0
#define ITEMS 1
#define UNROLL 1
#define STREAM 1
#define ROWS 1
#define RUNS 1
#define FIXED 0
#define COMMON 0
#define PER_ROW 0
#define PER_ELEMENT 1
)cl";

}  // namespace clfuse::detail
CLFUSE_END_COLD
