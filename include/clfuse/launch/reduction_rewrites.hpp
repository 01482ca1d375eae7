// Rewrites of a reduction that pay only for some shapes.
#pragma once

#include <utility>

#include "clfuse/graph/single_pass.hpp"
#include "clfuse/kernels/reduce.hpp"
#include "clfuse/launch/binding.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// The elementwise operator that a reduction folds with, if it is as simple as that.
inline const Operator* folded_operator(const Node& reduction) {
  const std::pair<const Operator*, const Operator*> pairs[] = {{&op::sum, &op::add},
                                                               {&op::prod, &op::multiply},
                                                               {&op::max, &op::maximum},
                                                               {&op::min, &op::minimum}};
  for (const auto& [reducer, folded] : pairs) {
    if (*reduction.op == *reducer) return folded;
  }
  return nullptr;
}

/// Replaces a reduction along one short axis by an elementwise fold of its slices.
inline void unroll(ShapedGraph& graph, int reduction) {
  const Shape shape = graph.shapes[reduction];
  Node slice = graph.nodes[reduction];
  Node fold = slice;
  const std::int64_t length = graph.input_shape(reduction).from_end(slice.axis());
  slice.kind = Kind::slice;
  slice.type = slice.operand_type = graph.nodes[slice.input[0]].type;
  fold.kind = Kind::elementwise;
  fold.op = folded_operator(fold);
  fold.arity = 2;

  int at = reduction;
  fold.input[0] = graph.insert(at++, slice, shape, {0, 1, 1});
  for (std::int64_t k = 1; k < length; ++k) {
    fold.input[1] = graph.insert(at++, slice, shape, {k, 1, 1});
    if (k + 1 < length) fold.input[0] = graph.insert(at++, fold, shape);
  }
  graph.nodes[at] = fold;
}

/// A sum over all pairs of a row of a and a row of b, such as their distances, is a product in all
/// but its term. Returns whether the reduction was one, and now says so.
inline bool rewrite_as_product(ShapedGraph& graph, int reduction) {
  constexpr std::int64_t least_rows = 16, least_length = 8;
  Node& node = graph.nodes[reduction];
  const Node& term = graph.nodes[node.input[0]];
  if (!(*node.op == op::sum) || !is_floating(node.type) || term.kind != Kind::elementwise)
    return false;
  const bool squares = is_square(term);
  const bool is_distance = squares || *term.op == op::abs;
  const int pair = is_distance ? term.input[0] : node.input[0];
  const Node& both = graph.nodes[pair];
  if (both.kind != Kind::elementwise || !(*both.op == (is_distance ? op::subtract : op::multiply)))
    return false;

  std::int64_t rows[2] = {1, 1};
  std::int64_t length = 1;
  for (int axis = 0; axis < both.rank; ++axis) {
    const std::int64_t extent = graph.shapes[pair].from_end(axis);
    for (int side = 0; side < 2 && !contains(node.along, axis); ++side) {
      if (graph.shapes[both.input[1 - side]].from_end(axis) == 1) rows[side] *= extent;
    }
    if (contains(node.along, axis)) length *= extent;
  }
  if (std::min(rows[0], rows[1]) < least_rows || length < least_length) return false;
  node.kind = Kind::contract;
  node.op = !is_distance ? &op::dot : squares ? &op::squared_distance : &op::absolute_distance;
  node.input[0] = pair;
  return true;
}

[[gnu::cold]] inline bool improve_reduction(ShapedGraph& graph, Choices& choices,
                                            const BoundStep& step, const Knobs& knobs,
                                            const DeviceTraits& device) {
  // The squared distances of an N-body sum are cheaper to compute in place than to store.
  constexpr int longest_unrolled = 4;
  const int anchor = step.code.anchor;
  const Node& node = graph.nodes[anchor];
  const std::int64_t length = step.problem.elements(true);
  std::int64_t read_bytes = 0;
  for (int slot = 0; slot < step.problem.first_output(); ++slot)
    read_bytes += step.problem.footprint(slot);
  if (step.code.reason == Cut::other_rows && step.outputs[0] == anchor &&
      count_of(node.along) == 1 && length > 1 && length <= longest_unrolled &&
      folded_operator(node) != nullptr &&
      step.problem.footprint(step.problem.first_output()) > read_bytes) {
    unroll(graph, anchor);
  } else if (step.code.passes == 1 &&
             step.code.assumptions.end - step.code.assumptions.begin == 2 &&
             !has_element_outputs(step.problem) && rewrite_as_product(graph, anchor)) {
    // Its one reduction and one output are now those of a product.
  } else if (step.code.passes < 2 ||
             !configure_reduce(step.problem, knobs, device)[0].wants_one_pass ||
             !rewrite_to_single_pass(graph.nodes)) {
    return false;
  }
  choices = Choices(graph.nodes.size());  // Nodes that were cut may be gone.
  return true;
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
