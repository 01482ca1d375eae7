// The schedules for writes through indices.
#pragma once

#include "clfuse/kernels/listed_scatter.hpp"
#include "clfuse/kernels/text/tally.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

inline constexpr Skeleton scatter_skeleton{
    "scatter", {tally_source, scatter_source}, scatter_head, scatter_body};
inline constexpr Skeleton ordered_scatter_skeleton{
    "ordered scatter", {scatter_source}, scatter_head, ordered_scatter_body};
inline constexpr Skeleton ordered_sums_skeleton{
    "ordered scatter", {binned_sum_source, scatter_source}, scatter_head, ordered_scatter_body};

/// The knobs are the group's size and, for listed rows, the width of a vector. The axes keep their
/// order, which decides who is last.
[[gnu::cold]] inline Knobs guess_scatter(Problem& problem, const DeviceTraits& device) {
  if (problem.elements(false) >> 32 != 0) {
    fail({"scatter: the source must have fewer than 2^32 elements: it has ",
          problem.elements(false)});
  }
  const ScatteredRows rows(problem);
  if (rows.are_worth_listing(device))
    return {std::min(scalar_group(device), 128), rows.usual_width(device)};
  return {scalar_group(device)};
}

[[gnu::cold]] inline List<Launch> configure_scatter(const Problem& problem, const Knobs& knobs,
                                                    const DeviceTraits& device) {
  enum Phase { clear, claim, scale, add, commit, clear_copies, scale_copies, commit_copies };
  constexpr int tally_words = 6, line_words = 32;
  if (knobs[0] > device.max_group_size) return {};
  if (knobs.size() > 1) return ScatteredRows(problem).launches(knobs[0], knobs[1], device);
  Launch launch{
      .skeleton = &scatter_skeleton, .variant = {}, .axes = problem.axes, .group_size = knobs[0]};
  const Slot& target = problem.slots[problem.first_output()];
  const std::int64_t elements = problem.elements(false), cells = target.elements;
  define_common(launch, problem, device, 1, scalar_lanes(problem));
  const bool sums_floats = problem.adds && problem.floating;
  if (device.schedules == Schedules::cpu && knobs[0] == 1 &&
      (!sums_floats || (cells <= elements && elements < most_binned_terms))) {
    launch.skeleton = sums_floats ? &ordered_sums_skeleton : &ordered_scatter_skeleton;
    launch.scratch_bytes = sums_floats ? binned_sum_bytes * (cells + 1) : 0;
    // More groups pay only if the writes miss the cache.
    launch.groups[0] =
        std::clamp<std::int64_t>(std::min(cells, elements) >> 17, 1, device.compute_units);
    launch.sizes[0] = elements;
    launch.sizes[1] = divide_up(cells, launch.groups[0]);
    launch.sizes[2] = cells;
    return {launch};
  }

  const bool has_owners = !problem.adds || cells == 0 || cells > elements || cells >> 29 != 0;
  const std::int64_t pitch = round_up(cells + 1, line_words);
  const int copies =
      std::min(floor_power_of_two(std::min<std::int64_t>(elements / 16, 1 << 16) / pitch), 128);
  const std::int64_t owners = has_owners ? cells + 1 : 0;
  const std::int64_t tallies = !problem.adds ? 0 : has_owners ? elements : copies * pitch;
  launch.sizes[3] = owners;
  launch.sizes[4] = tallies;
  launch.sizes[5] = copies;
  launch.sizes[6] = pitch;
  launch.scratch_bytes = 4 * (owners + tally_words * tallies);

  List<Launch> launches;
  const auto run_if = [&](bool applies, Phase phase, std::int64_t items) {
    if (!applies) return;
    const std::int64_t blocks = divide_up(items, launch.group_size);
    launch.sizes[0] = items;
    launch.sizes[1] = blocks_per_group(blocks, launch.group_size, 1, device);
    launch.sizes[2] = phase;
    launch.groups[0] = divide_up(blocks, launch.sizes[1]);
    launches.add(launch);
  };
  run_if(has_owners, clear, elements);
  run_if(has_owners, claim, elements);
  run_if(!has_owners, clear_copies, tallies);
  run_if(sums_floats, scale, elements);
  run_if(sums_floats && !has_owners && copies > 1, scale_copies, cells);
  run_if(problem.adds, add, elements);
  run_if(has_owners, commit, elements);
  run_if(!has_owners, commit_copies, cells);
  return launches;
}

// No expression is a scatter, so kernel_source never asks for one.
inline constexpr Family scatter_family{guess_scatter, configure_scatter, &scatter_skeleton, ""};

}  // namespace clfuse::detail
CLFUSE_END_COLD
