// Changes to the plan of a product that pay only for some shapes.
#pragma once

#include "clfuse/graph/idle_views.hpp"
#include "clfuse/kernels/attention.hpp"
#include "clfuse/kernels/contraction.hpp"
#include "clfuse/launch/nested_products.hpp"
#include "clfuse/launch/offset_factors.hpp"
#include "clfuse/launch/stored_factors.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Windows always lie over a pad. Without one that adds nothing, loads need no mask and axes join.
inline bool drop_idle_pads(ShapedGraph& graph) {
  bool dropped = false;
  for (int at = 0; at < graph.nodes.size(); ++at) {
    Node& node = graph.nodes[at];
    const Numbers& numbers = graph.numbers[at];
    if (node.kind != Kind::pad || !(*node.op == op::pad) || numbers[0] < 0 ||
        numbers[0] + numbers[1] > graph.input_shape(at).from_end(node.axis()))
      continue;
    node.kind = Kind::slice;
    node.arity = 1;
    dropped = true;
  }
  return dropped;
}

/// Without them a transposed convolution writes its phases in place, or where a crop can read them.
inline bool drop_idle_views(ShapedGraph& graph, Choices& choices) {
  bool dropped = false;
  for (int at = 0; at < graph.nodes.size(); ++at) {
    Node& node = graph.nodes[at];
    if (node.arity == 0 || (node.operand != none && graph.operand(at).variable)) continue;
    const int input = node.input[0];
    if (is_idle_over_product(graph.nodes, node, graph.numbers[at], graph.shapes[input])) {
      node = relabel_node(graph.nodes[input], node.rank, AxisMap::identity(node.rank));
      node.arity = 1;
      node.input[0] = input;
      if (!std::exchange(dropped, true)) choices = Choices(graph.nodes.size());
    } else if (dropped && node.kind == Kind::slice && is_rearranged_product(graph.nodes, input)) {
      choices.cut[input] = Cut::tangled;
    }
  }
  return dropped;
}

/// How often the factor of a pass is computed, in tiles of this size.
inline double evaluations_of(const Factors& factors, int pass, TileSize tile) {
  const std::int64_t m = factors.count(Factors::m), n = factors.count(Factors::n);
  return static_cast<double>(factors.count(Factors::batch) * factors.count(Factors::k)) *
         static_cast<double>(pass == factors.a_pass ? m * divide_up(n, tile.n)
                                                    : n * divide_up(m, tile.m));
}

/// Whether a factor is windows two pixels apart over an image of three or four
/// channels, as in a network's first layer.
inline bool has_thin_pixels(const Problem& problem, const Factors& factors, int pass) {
  const List<Axis>& sums = factors.groups[Factors::k];
  const int slot = Factors::main_slot(problem, pass);
  const std::int64_t channels = sums.back().extent;
  return pass == factors.a_pass && sums.size() > 1 && (channels == 3 || channels == 4) &&
         sums[sums.size() - 2].strides[slot] != 0 &&
         factors.groups[Factors::m].back().strides[slot] == 2 * sums[sums.size() - 2].strides[slot];
}

/// Matrix units outrun the few work-items that feed them, unless those only start copies. Floats
/// pass through registers anyway, to be split, and are slow only if they come one at a time.
inline bool repack_for_units(ShapedGraph& graph, Choices& choices, const BoundStep& step,
                             TileSize tile, const DeviceTraits& device) {
  // What the loaders take for each element, as instructions of the whole device.
  constexpr double in_vectors = 20, one_by_one = 40;
  const UnitFormat format(step.problem, device);
  const Factors factors(step.problem);
  Launch launch;
  const Staging staging = deal_matrix_product(launch, step.problem, factors, format, tile, device);
  for (int pass = 0; pass < 2; ++pass) {
    const bool is_scattered = (staging.crosswise >> pass & 1) != 0;
    if (format.parts > 1 ? !is_scattered : (staging.copied >> pass & 1) != 0) continue;
    const int terms = graph.nodes[step.code.anchor].input[0];
    const double saved =
        evaluations_of(factors, pass, tile) * (is_scattered ? one_by_one : in_vectors);
    if (format.width() == 8 && graph.nodes[step.code.anchor].along == 0b111 &&
        has_thin_pixels(step.problem, factors, pass) &&
        pair_pixels(graph, choices, terms, pass, saved))
      return true;
    if (repack(graph, choices, terms, pass, {format.width(), is_scattered, saved})) return true;
  }
  return false;
}

[[gnu::cold]] inline bool store_costly_factors(ShapedGraph& graph, Choices& choices,
                                               const BoundStep& step, const Knobs& knobs,
                                               const DeviceTraits&) {
  const Factors factors(step.problem);
  const Node& terms = graph.nodes[graph.nodes[step.code.anchor].input[0]];
  return store_if_costly(graph, choices, terms.input[0],
                         evaluations_of(factors, 0, tile_of(knobs))) ||
         store_if_costly(graph, choices, terms.input[1],
                         evaluations_of(factors, 1, tile_of(knobs)));
}

/// Whether tiles would be so empty that a reduction is quicker: a product with a vector or two, or
/// a convolution of few channels a group.
inline bool is_too_thin(const Problem& problem, const Factors& factors, const Knobs& knobs) {
  const std::int64_t m = factors.count(Factors::m), n = factors.count(Factors::n);
  if (factors.runs_along_batch) return true;
  if (!is_for_matrix_units(knobs)) return std::min(m, n) < 5;
  // A reduction down the columns of a small matrix takes two launches.
  const int wide = Factors::main_slot(problem, m > n ? factors.a_pass : 1 - factors.a_pass);
  const bool is_small = problem.slots[wide].bytes == 2 && problem.footprint(wide) < 16 << 20 &&
                        factors.count(Factors::batch) == 1 && std::max(m, n) >= 64 &&
                        magnitude(factors.groups[Factors::k].back().strides[wide]) != 1;
  return std::min(m, n) < 3 && !is_small;
}

/// Whether matrix units would save an integer product more than a few small sums beside it cost.
inline bool is_worth_hoisting_offsets(const Problem& problem, const DeviceTraits& device) {
  constexpr double least_terms = 1e8;
  if (device.matrix_units == MatrixUnits::none || problem.type != Type::int32 ||
      problem.is_distance)
    return false;
  const Factors factors(problem);
  return std::min({factors.count(Factors::m), factors.count(Factors::n),
                   factors.count(Factors::k)}) >= 32 &&
         static_cast<double>(problem.elements(false)) *
                 static_cast<double>(problem.elements(true)) >=
             least_terms;
}

[[gnu::cold]] inline bool improve_product(ShapedGraph& graph, Choices& choices,
                                          const BoundStep& step, const Knobs& knobs,
                                          const DeviceTraits& device) {
  if (drop_idle_views(graph, choices) || drop_idle_pads(graph)) return true;
  Node& node = graph.nodes[step.code.anchor];
  if (step.code.nested != none) {
    if (!knobs.empty()) return Feeder(graph, choices, step).drop_rounding();
    choices.cut[step.code.nested] = Cut::other_rows;
    return true;
  }
  if (is_worth_hoisting_offsets(step.problem, device) &&
      OffsetHoisting(graph, step.code.anchor).apply(choices))
    return true;
  if (is_for_depthwise(knobs)) {
    if (Feeder(graph, choices, step).place(device)) return true;
    // A patch loads a few inputs for each of its pixels.
    const int image = graph.nodes[node.input[0]].input[Depthwise(step.problem).factors.a_pass];
    return store_if_costly(graph, choices, image,
                           3 * static_cast<double>(step.problem.elements(false)));
  }
  if (*node.op == op::matmul && is_too_thin(step.problem, Factors(step.problem), knobs)) {
    node.kind = Kind::reduce;
    return true;
  }
  return (is_for_matrix_units(knobs) &&
          repack_for_units(graph, choices, step, tile_of(knobs), device)) ||
         store_costly_factors(graph, choices, step, knobs, device);
}

/// Without a schedule, the scores are stored and the rest follows as softmax and product.
[[gnu::cold]] inline bool improve_attention(ShapedGraph& graph, Choices& choices,
                                            const BoundStep& step, const Knobs& knobs,
                                            const DeviceTraits&) {
  if (!knobs.empty()) return false;
  choices.cut[Attention(graph.nodes, choices, step.code.anchor).score] = Cut::other_shape;
  return true;
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
