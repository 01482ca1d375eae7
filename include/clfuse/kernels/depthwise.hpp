// The schedule for depthwise convolutions.
#pragma once

#include <algorithm>

#include "clfuse/kernels/factors.hpp"
#include "clfuse/kernels/text/depthwise.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// A product's axes as depthwise_source takes them.
struct Depthwise {
  /// How the windows of neighbouring pixels overlap along one axis.
  struct Overlap {
    int step, gap;
  };

  Factors factors;
  Overlap overlaps[2] = {};
  bool applies = false;

  [[gnu::cold]] explicit Depthwise(const Problem& problem) {
    constexpr int most_taps = 16;
    const auto bytes_of = [&](int pass) {
      return problem.footprint(Factors::main_slot(problem, pass));
    };
    factors.a_pass = problem.has_nested ? 2 : bytes_of(0) >= bytes_of(1) ? 0 : 1;
    const int guide =
        problem.has_nested ? problem.first_output() : Factors::main_slot(problem, factors.a_pass);
    const Axis* nested_sum = nullptr;
    for (const Axis& axis : problem.axes) {
      if (axis.is_depth) {
        nested_sum = &axis;
        continue;
      }
      const bool is_channel = Factors::varies(problem, filter_pass(), axis);
      const bool is_finest = axis.strides[guide] == 1 && factors.groups[Factors::n].empty();
      factors
          .groups[axis.along_row ? Factors::k
                  : !is_channel  ? Factors::m
                  : is_finest    ? Factors::n
                                 : Factors::batch]
          .add(axis);
    }
    List<Axis>& taps = factors.groups[Factors::k];
    List<Axis>& pixels = factors.groups[Factors::m];
    if (problem.is_distance || factors.groups[Factors::n].empty() || pixels.empty() ||
        taps.empty() || taps.size() > 2 || factors.count(Factors::k) < 1 ||
        std::max(taps[0].extent, taps.back().extent) > most_taps)
      return;
    // A few channels with many filters each fill the tiles of a plain product better.
    if (factors.count(Factors::batch) > 4) return;
    factors.fill_empty_groups(problem);
    for (List<Axis>* group : {&taps, &pixels}) {
      if (group->size() == 1)
        group->insert(0, {1, false, List<std::int64_t>(problem.slots.size())});
    }
    for (int at = 0; at < 2; ++at)
      overlaps[at] = overlap(problem, pixels[pixels.size() - 2 + at], taps[at]);
    if (nested_sum != nullptr) taps.add(*nested_sum);
    applies = true;
  }

  Axis& pixel_axis(int at) {
    return factors.groups[Factors::m][factors.groups[Factors::m].size() - 2 + at];
  }
  int taps(int at) const { return static_cast<int>(factors.groups[Factors::k][at].extent); }

  /// Has m count `step` pixels at a time along an axis, of which a work-item takes `own`.
  void define_axis(Launch& launch, int at, int own, int step) {
    constexpr const char* names[2][4] = {{"OWN_Y", "TAPS_Y", "STEP_Y", "GAP_Y"},
                                         {"OWN_X", "TAPS_X", "STEP_X", "GAP_X"}};
    const int values[] = {own, taps(at), overlaps[at].step, overlaps[at].gap};
    for (int i = 0; i < 4; ++i) launch.define(names[at][i], values[i]);
    pixel_axis(at).steps = divide_up(pixel_axis(at).extent, step);
  }

 private:
  int filter_pass() const { return factors.a_pass ^ 1; }

  /// The least step and gap that all of the image's strides agree with, or else those of windows
  /// apart.
  Overlap overlap(const Problem& problem, const Axis& pixels, const Axis& window) const {
    for (int gap = 1; gap <= 4; ++gap) {
      for (int step = 1; step < window.extent; ++step) {
        bool agrees = true;
        for (int slot = 0; slot < problem.slots.size(); ++slot) {
          const int pass = problem.slots[slot].pass;
          agrees &= pass == filter_pass() || pass == problem.passes ||
                    pixels.strides[slot] * gap == window.strides[slot] * step;
        }
        if (agrees) return {step, gap};
      }
    }
    return {static_cast<int>(window.extent), 1};
  }
};

inline bool is_for_depthwise(const Knobs& knobs) { return knobs.size() == 5; }

/// The vectors of channels for one group, at most `most`, that leave the fewest idle.
inline int channel_lanes(std::int64_t vectors, int most) {
  int best = static_cast<int>(std::min<std::int64_t>(vectors, most));
  for (int lanes = best / 2 * 2; lanes >= 8 && vectors > most; lanes -= 2) {
    if (round_up(vectors, lanes) < round_up(vectors, best)) best = lanes;
  }
  return best;
}

[[gnu::cold]] inline List<Launch> configure_depthwise(const Problem& problem, const Knobs& knobs,
                                                      const DeviceTraits& device) {
  const int width = knobs[0], own[] = {knobs[1], knobs[2]}, group = knobs[3], turns = knobs[4];
  Depthwise depthwise(problem);
  if (!depthwise.applies || width > 16 || std::max(own[0], own[1]) > 16 ||
      group > device.max_group_size || turns > 1024)
    return {};
  const int taps = depthwise.taps(0) * depthwise.taps(1);
  const std::int64_t room = device.local_memory_bytes / (taps * width * problem.term_bytes);
  if (room == 0 || own[0] * own[1] * taps > 1024 ||
      own[0] * own[1] * width * problem.term_bytes > 512)
    return {};
  // A CPU's one work-item stands for a group, whose size is fixed so that layers share a kernel.
  const bool on_gpu = device.schedules == Schedules::gpu;
  const auto most = static_cast<int>(std::min<std::int64_t>({32, group, room}));
  const int across =
      on_gpu ? channel_lanes(divide_up(depthwise.factors.count(Factors::n), width), most) : most;
  const int down = on_gpu ? group / across : 1;

  Launch launch{.skeleton = &depthwise_skeleton,
                .variant = {},
                .axes = {},
                .group_size = on_gpu ? across * down : 1};
  for (int at = 0; at < 2; ++at) depthwise.define_axis(launch, at, own[at], own[at]);
  launch.define("A_PASS", depthwise.factors.a_pass);
  const Factors::Group along_channels[] = {Factors::n, Factors::n, Factors::n};
  deal_tiles(launch, problem, depthwise.factors, along_channels, width,
             {down * turns, across * width, taps, 1}, device);
  launch.define("PHASE", 0);

  return {launch};
}

/// Empty if the product is not depthwise.
[[gnu::cold]] inline Knobs guess_depthwise(const Problem& problem, const DeviceTraits& device) {
  Depthwise depthwise(problem);
  if (!depthwise.applies) return {};
  const bool on_gpu = device.schedules == Schedules::gpu;
  const int bytes = problem.slots[Factors::main_slot(problem, depthwise.factors.a_pass)].bytes;
  const bool is_small = problem.elements(true) <= 16;
  const int width = std::min(on_gpu ? 4 : 64 / problem.term_bytes,
                             ceil_power_of_two(depthwise.factors.count(Factors::n)));
  const int group = std::min(on_gpu ? 128 : 16, floor_power_of_two(device.max_group_size));
  const std::int64_t vectors = problem.elements(false) / width;
  // Patches are as large as fits the registers and still fills the device.
  const int most = !on_gpu || depthwise.overlaps[1].step > 1 ? 4 : is_small ? 8 : 16;
  const int area =
      on_gpu ? std::min(floor_power_of_two(vectors / (256 * device.compute_units)), most) : most;
  const int most_x = !on_gpu || depthwise.pixel_axis(0).extent == 1 ? 4
                     : !is_small                                    ? 8
                     : depthwise.overlaps[1].step > 1               ? 2
                                                                    : 4;
  const int own_x = std::min({area, most_x, ceil_power_of_two(depthwise.pixel_axis(1).extent)});
  const int own_y = std::min({area / own_x, ceil_power_of_two(depthwise.pixel_axis(0).extent),
                              floor_power_of_two(1024 / (own_x * problem.elements(true)))});
  const int turns =
      std::min(floor_power_of_two(vectors / (own_x * own_y * group * 4 * device.compute_units)),
               on_gpu ? std::max(8 / bytes, 1) : 64);
  const Knobs knobs{width, own_y, own_x, group, turns};
  return configure_depthwise(problem, knobs, device).empty() ? Knobs() : knobs;
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
