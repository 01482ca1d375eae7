// Changes to the plan of a product that pay only for some shapes.
#pragma once

#include "clfuse/kernels/contraction.hpp"
#include "clfuse/launch/binding.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// About how many instructions an element of a node takes, beyond the load of one operand.
inline int cost_of(const ShapedGraph& graph, const Choices& choices, int at, int budget) {
  constexpr int function = 12, load = 3;
  const Node& node = graph.nodes[at];
  if (choices.cut[at] != Cut::no || is_collective(node.kind)) return load;
  int cost = node.kind == Kind::tensor ? load : 0;
  if (node.kind == Kind::elementwise)
    cost = node.op->rule == Rule::floating || *node.op == op::divide ? function : 1;
  for (int i = 0; i < node.arity && cost < budget; ++i)
    cost += cost_of(graph, choices, node.input[i], budget - cost);
  return cost;
}

/// Stores a factor's arithmetic if repeating it, for each tile and each tap, would take longer.
inline bool store_if_costly(const ShapedGraph& graph, Choices& choices, int factor,
                            double evaluations) {
  // In instructions: writing an element and reading it back, and one more launch.
  constexpr double traffic = 80, launch = 1e8;
  const auto passes_through = [&](const Node& node) {
    return node.arity > 0 && (node.kind == Kind::elementwise ? node.op->rule == Rule::conversion
                                                             : !is_collective(node.kind));
  };
  while (choices.cut[factor] == Cut::no && passes_through(graph.nodes[factor]))
    factor = graph.nodes[factor].input[0];
  if (choices.cut[factor] != Cut::no || graph.nodes[factor].kind != Kind::elementwise) return false;
  const auto elements = static_cast<double>(graph.shapes[factor].elements());
  if ((evaluations - elements) * (cost_of(graph, choices, factor, 1000) - 3) <
      traffic * elements + launch)
    return false;
  choices.cut[factor] = Cut::costly;
  return true;
}

[[gnu::cold]] inline bool improve_product(ShapedGraph& graph, Choices& choices,
                                          const BoundStep& step, const Knobs& knobs,
                                          const DeviceTraits&) {
  constexpr int least_extent = 5;
  const Factors factors(step.problem);
  const std::int64_t m = factors.count(Factors::m), n = factors.count(Factors::n);
  Node& node = graph.nodes[step.code.anchor];
  // Tiles would be mostly empty: a product with a vector, or a depthwise convolution.
  if (*node.op == op::matmul && (std::min(m, n) < least_extent || factors.runs_along_batch)) {
    node.kind = Kind::reduce;
    return true;
  }
  const Node& product = graph.nodes[node.input[0]];
  const auto terms = static_cast<double>(factors.count(Factors::batch) * factors.count(Factors::k));
  return store_if_costly(graph, choices, product.input[factors.a_pass],
                         terms * static_cast<double>(m * divide_up(n, knobs[1] * knobs[3]))) ||
         store_if_costly(graph, choices, product.input[1 - factors.a_pass],
                         terms * static_cast<double>(n * divide_up(m, knobs[0] * knobs[2])));
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
