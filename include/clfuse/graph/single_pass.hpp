// Rewrites reductions that wait for another into ones that do not, for rows too long to keep.
#pragma once

#include "clfuse/graph/node.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

constexpr bool is_square(const Node& node) {
  return *node.op == op::square || (*node.op == op::multiply && node.input[0] == node.input[1]);
}

/// The x of `x - inner(x)`, where inner reduces as `outer` does, in the same arithmetic; or none.
constexpr int centred_by(const Graph& graph, int at, const Operator& inner, const Node& outer) {
  const Node& difference = graph[at];
  if (difference.kind != Kind::elementwise || !(*difference.op == op::subtract)) return none;
  const int x = difference.input[0];
  const Node& centre = graph[difference.input[1]];
  const bool matches = centre.kind == Kind::reduce &&
                       same_text(centre.op->on_floating, inner.on_floating) &&
                       centre.input[0] == x && centre.along == outer.along &&
                       computed_as(graph[x].type) == computed_as(outer.type);
  return matches ? x : none;
}

/// sum(exp(x - max(x))) becomes sum_exp(x), and mean(square(x - mean(x))) becomes var(x).
/// Returns whether anything changed.
constexpr bool rewrite_to_single_pass(Graph& graph) {
  bool changed = false;
  for (Node& node : graph) {
    if (node.kind != Kind::reduce || graph[node.input[0]].kind != Kind::elementwise) continue;
    const Node& term = graph[node.input[0]];
    const bool is_variance = *node.op == op::mean && is_square(term);
    if (!is_variance && !(*node.op == op::sum && *term.op == op::exp)) continue;
    const int x = centred_by(graph, term.input[0], is_variance ? op::mean : op::max, node);
    if (x == none) continue;
    node.op = is_variance ? &op::var : &op::sum_exp;
    node.input[0] = x;
    changed = true;
  }
  return changed;
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
