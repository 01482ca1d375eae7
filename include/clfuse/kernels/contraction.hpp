// Chooses among the skeletons for a product.
#pragma once

#include "clfuse/kernels/depthwise.hpp"
#include "clfuse/kernels/expansion.hpp"
#include "clfuse/kernels/matrix_product.hpp"
#include "clfuse/kernels/portable_product.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

[[gnu::cold]] inline Knobs guess_portable_product(Problem& problem, const DeviceTraits& device) {
  problem.arrange_like(problem.first_output());
  const Factors factors(problem);
  return device.schedules == Schedules::gpu ? guess_tiled_product(problem, factors, device)
                                            : guess_packed_product(problem, factors, device);
}

[[gnu::cold]] inline Knobs guess_product(Problem& problem, const DeviceTraits& device) {
  problem.arrange_like(problem.first_output());
  if (problem.has_nested) return guess_expansion(problem, device);
  Knobs knobs = guess_depthwise(problem, device);
  if (knobs.empty()) knobs = guess_matrix_product(problem, Factors(problem), device);
  return knobs.empty() ? guess_portable_product(problem, device) : knobs;
}

[[gnu::cold]] inline List<Launch> configure_product(const Problem& problem, const Knobs& knobs,
                                                    const DeviceTraits& device) {
  if (problem.has_nested) return configure_expansion(problem, knobs, device);
  if (is_for_depthwise(knobs)) return configure_depthwise(problem, knobs, device);
  return is_for_matrix_units(knobs) ? configure_matrix_product(problem, knobs, device)
                                    : configure_portable_product(problem, knobs, device);
}

inline TileSize tile_of(const Knobs& knobs) {
  if (is_for_matrix_units(knobs)) return MatrixKnobs(knobs).tile();
  return {knobs[0] * knobs[2], knobs[1] * knobs[3], knobs[4], knobs[5]};
}

inline constexpr std::string_view general_product = R"cl(
#undef RANK
#define RANK 4
#define FIRST_K 1
#define FIRST_M 2
#define FIRST_N 3
#define A_PASS 0
#define A_ALONG_K 1
#define B_ALONG_K 0
#define RAGGED 7
#define THIN 0
#define NATIVE_HALF 0
#define VARIES 0
#define VERBATIM 0
#define EARLY 0
#define OWN_M 4
#define OWN_N 4
#define TILE_M 32
#define TILE_N 32
#define TILE_K 8
#define SPLIT 0
#define PHASE 0
)cl";

inline constexpr Family contraction_family{guess_product, configure_product,
                                           &tiled_product_skeleton, general_product};
/// All that a statement needs whose only products are sums that were rewritten as such.
inline constexpr Family portable_contraction_family{
    guess_portable_product, configure_portable_product, &tiled_product_skeleton, general_product};

}  // namespace clfuse::detail
CLFUSE_END_COLD
