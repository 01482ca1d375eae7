// Chooses between the two skeletons for a step without reductions.
#pragma once

#include "clfuse/kernels/map.hpp"
#include "clfuse/kernels/tiled_map.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

[[gnu::cold]] inline Knobs guess_elementwise(Problem& problem, const DeviceTraits& device) {
  problem.arrange_like(problem.first_output());
  if (transposed_axis(problem) == none) {
    const MapKnobs knobs = guess_map(problem, device);
    return {knobs.width, knobs.unroll, knobs.group};
  }
  const TileKnobs knobs = guess_tiled_map(problem, device);
  return {knobs.width, knobs.x, knobs.y, knobs.group};
}

[[gnu::cold]] inline List<Launch> configure_elementwise(const Problem& problem, const Knobs& knobs,
                                                        const DeviceTraits& device) {
  if (transposed_axis(problem) == none) {
    return configure_map(problem, {knobs[0], knobs[1], knobs[2]}, device);
  }
  return configure_tiled_map(problem, {knobs[0], knobs[1], knobs[2], knobs[3]}, device);
}

inline constexpr Family elementwise_family{guess_elementwise, configure_elementwise, &map_skeleton,
                                           "#define UNROLL 1\n#define RAGGED 1\n"};

}  // namespace clfuse::detail
CLFUSE_END_COLD
