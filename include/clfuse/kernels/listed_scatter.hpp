// The schedule that adds rows of floats through indices, without an atomic for each element.
#pragma once

#include "clfuse/kernels/schedule.hpp"
#include "clfuse/kernels/text/binned_sum.hpp"
#include "clfuse/kernels/text/listed_scatter.hpp"
#include "clfuse/kernels/text/scatter.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

inline constexpr Skeleton list_rows_skeleton{
    "scatter lists", {scatter_lists_source}, scatter_head, list_rows_body};
inline constexpr Skeleton sum_lists_skeleton{
    "listed scatter", {scatter_lists_source, binned_sum_source}, scatter_head, sum_lists_body};

/// A scatter's source as rows, each of which goes whole to one row of the target.
class ScatteredRows {
 public:
  explicit ScatteredRows(const Problem& problem)
      : problem_(problem), target_(problem.first_output()), outer_(problem.axes.size()) {
    for (; outer_ > 0 && runs_along_rows(problem.axes[outer_ - 1]); --outer_)
      columns_ *= problem.axes[outer_ - 1].extent;
    rows_ = problem.elements(false) / columns_;
    // Rows that are runs in memory start at least their length apart.
    if (magnitude(last_axis().strides[target_]) == 1) unit_ = last_axis().extent;
    keys_ = problem.slots[target_].elements / unit_ + 1;
  }

  /// At worst, when its atomics contend, listing a row costs a GPU as much as 30 terms in tallies.
  bool are_worth_listing(const DeviceTraits& device) const {
    return problem_.adds && problem_.floating && keys_ >> 31 == 0 && rows_ < most_binned_terms &&
           columns_ >= (device.schedules == Schedules::gpu ? 32 : 3);
  }

  int usual_width(const DeviceTraits& device) const {
    const int term_bytes = std::max(problem_.slots[target_].bytes, 4);
    const int widest = (device.schedules == Schedules::gpu ? 16 : 64) / term_bytes;
    return std::min(widest, ceil_power_of_two(last_axis().extent));
  }

  [[gnu::cold]] List<Launch> launches(int group, int width, const DeviceTraits& device) const {
    if (width > 16) return {};
    // However the indices fall, no work-item then adds up more than about the root of the rows.
    std::int64_t chunk = 32;
    while (4 * chunk * chunk < rows_) chunk *= 2;
    const std::int64_t long_lists = rows_ / (chunk + 1), parts = long_lists + rows_ / chunk;
    const std::int64_t jobs = std::min(rows_, keys_ + rows_ / chunk);
    const std::int64_t vectors =
        columns_ / last_axis().extent * divide_up(last_axis().extent, width);

    constexpr int sum_words = binned_sum_bytes / 4, job_words = 3, count_words = 4;
    const std::int64_t part_words = parts * vectors * width * sum_words;
    const Launch common{
        .variant = {},
        .axes = problem_.axes,
        .sizes = {rows_, vectors, keys_, unit_, chunk, jobs, parts * width * sum_words},
        .group_size = group,
        .scratch_bytes =
            4 * (part_words + count_words + 3 * rows_ + keys_ + job_words * (jobs + long_lists)),
        .is_main = false};

    List<Launch> all;
    Launch listing = with_skeleton(common, list_rows_skeleton, 1, device);
    const bool one_group = device.schedules == Schedules::cpu || rows_ <= 8 * group;
    listing.define("ONE_GROUP", one_group);
    listing.groups[0] = one_group ? 1 : divide_up(rows_, group);
    for (; listing.sizes[phase] < (one_group ? 1 : listing_phases); ++listing.sizes[phase])
      all.add(listing);

    Launch summing = with_skeleton(common, sum_lists_skeleton, width, device);
    for (const std::int64_t most : {jobs, long_lists}) {
      if (most == 0) break;
      const std::int64_t blocks = divide_up(most * vectors, group);
      summing.is_main = summing.sizes[phase] == 0;
      summing.groups[0] = std::min<std::int64_t>(
          divide_up(blocks, blocks_per_group(blocks, group * width * rows_ / jobs, 1, device)),
          64 * device.compute_units);
      all.add(summing);
      ++summing.sizes[phase];
    }
    return all;
  }

 private:
  static constexpr int phase = 7, listing_phases = 4;

  const Axis& last_axis() const { return problem_.axes.back(); }

  bool runs_along_rows(const Axis& axis) const {
    for (int slot = 0; slot < problem_.slots.size(); ++slot) {
      if (problem_.slots[slot].steers && axis.strides[slot] != 0) return false;
    }
    return axis.strides[target_] != 0;
  }

  [[gnu::cold]] Launch with_skeleton(Launch launch, const Skeleton& skeleton, int width,
                                     const DeviceTraits& device) const {
    Problem problem = problem_;
    problem.slots[target_].in_place = problem.slots[target_].unpadded = true;
    launch.skeleton = &skeleton;
    const Vectors vectors = lay_vectors(launch, problem, width, none);
    List<Lanes> lanes;
    for (int slot = 0; slot < problem.slots.size(); ++slot)
      lanes.add(vectors.lanes(problem, launch.axes, slot));
    define_common(launch, problem, device, width, width == 1 ? scalar_lanes(problem) : lanes);
    launch.define("OUTER", outer_);
    launch.define("RAGGED", last_axis().extent % width != 0);
    return launch;
  }

  const Problem& problem_;
  int target_, outer_;
  std::int64_t rows_ = 1, columns_ = 1, unit_ = 1, keys_ = 0;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
