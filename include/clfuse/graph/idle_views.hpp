// Views over a product that change nothing at the shapes given, but would keep it from fusing.
#pragma once

#include <concepts>

#include "clfuse/graph/node.hpp"

namespace clfuse::detail {

template <class G>
concept IndexedNodes = requires(const G& graph) {
  { graph[0] } -> std::convertible_to<const Node&>;
};

/// Whether a node is a product, or the elements of one in another order or shape.
template <IndexedNodes G>
bool is_rearranged_product(const G& graph, int at) {
  while (graph[at].kind == Kind::relabel || graph[at].kind == Kind::reshape)
    at = graph[at].input[0];
  return graph[at].kind == Kind::contract;
}

/// Whether a slice or a concatenation gives just its first input, which is a product of `shape`.
template <IndexedNodes G>
bool is_idle_over_product(const G& graph, const Node& view, const Numbers& numbers,
                          const Shape& shape) {
  return (view.kind == Kind::slice || view.kind == Kind::pad) && !(*view.op == op::pad) &&
         numbers == Numbers{0, shape.from_end(view.axis()), 1} &&
         graph[view.input[0]].type == view.type && is_rearranged_product(graph, view.input[0]);
}

}  // namespace clfuse::detail
