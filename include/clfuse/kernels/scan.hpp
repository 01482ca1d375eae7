// The schedules for steps with scans.
#pragma once

#include "clfuse/kernels/teams.hpp"
#include "clfuse/kernels/text/scan.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Groups may wait for each other only where a started group keeps running and sees others' writes.
/// NVIDIA's GPUs promise that. So do CPUs, which lets the tests run this path without a GPU.
inline bool can_chain(const DeviceTraits& device) {
  return device.schedules == Schedules::gpu &&
         (device.ptx_target >= 70 || (device.is_cpu && !device.portable));
}

/// The knobs are width, threads in a team, group, items, and rows for each team.
[[gnu::cold]] inline List<Launch> configure_scan(const Problem& problem, const Knobs& knobs,
                                                 const DeviceTraits& device) {
  const int width = knobs[0], threads = knobs[1], group = knobs[2], items = knobs[3],
            each = knobs[4];
  const bool on_gpu = device.schedules == Schedules::gpu;
  if (threads > group || items * width > 64 ||
      (on_gpu ? items * each > 16 : group > 1 || each > 256))
    return {};
  Rows rows(problem, width);
  const int tile = threads * items;
  const std::int64_t blocks = divide_up(rows.count, group / threads * each);
  const bool is_crowded = blocks >= device.compute_units;
  const int wanted = device.compute_units * (on_gpu ? std::max(1024 / group, 1) : 1);
  std::int64_t span = span_for(rows.columns, tile, threads, blocks, is_crowded ? 1 : wanted,
                               on_gpu ? 4 : 4096 / each);
  const bool chained = span < rows.columns && can_chain(device) && threads >= 32 && each == 1;
  if (chained) span = tile;
  if (!rows.deal(problem, device, threads, group, span, blocks, each)) return {};
  rows.launch.skeleton = &scan_skeleton;
  rows.launch.define("ITEMS", items);
  rows.launch.define("RUNS", std::min(span, rows.columns) / tile > 128);
  rows.launch.define("FIXED", 0);
  rows.launch.define("COMMON", 0);
  if (chained) rows.launch.sizes[5] = blocks;
  return rows.phases(problem, device, chained, true);
}

[[gnu::cold]] inline Knobs guess_scan(Problem& problem, const DeviceTraits& device) {
  problem.arrange_like(dominant_slot(problem));
  problem.across = lies_across(problem, device);
  const int width = width_for_rows(problem, device);
  const Rows rows(problem, width);
  if (device.schedules == Schedules::cpu) {
    return {width, 1, 1, rows.across ? 1 : std::min(2, ceil_power_of_two(rows.columns)),
            rows.across && rows.lanes_are_neighbours(problem)
                ? std::min(64, ceil_power_of_two(rows.count))
                : 1};
  }
  // Groups that wait for each other do better small, with more to hold.
  const bool is_long =
      rows.count < (rows.across ? 8 : 1) * device.compute_units && rows.columns > 16384;
  const int group = rows.largest_group(problem, device, is_long && !rows.across ? 128 : 256);
  const int least_teams = rows.across ? std::min({ceil_power_of_two(rows.count), 8, group}) : 1;
  int items = rows.columns > 2 * group ? 4 : rows.columns > 32 ? 2 : 1;
  if (rows.across) items = std::min(4, ceil_power_of_two(rows.columns));
  if (is_long) items = (rows.across ? 64 : 32) / std::max(width, 4);
  int threads = std::min(ceil_power_of_two(divide_up(rows.columns, items)), group / least_teams);
  if (rows.across)
    threads = std::min(threads,
                       ceil_power_of_two(std::int64_t{2048} * device.compute_units / rows.count));
  return {width, threads, group, items, 1};
}

inline constexpr Family scan_family{guess_scan, configure_scan, &scan_skeleton, general_rows};

}  // namespace clfuse::detail
CLFUSE_END_COLD
