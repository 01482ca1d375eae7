// Finds the nodes of a graph that are one value.
//
// A type cannot say whether two operands are the same tensor. The C++ compiler therefore plans on a
// guess, and a launch, which knows, plans again only if the guess was wrong.
#pragma once

#include "clfuse/graph/node.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// For each node, the first node that has its value.
using Sharing = List<int>;

/// `operand_class` numbers the operands so that equal ones have equal numbers.
constexpr Sharing find_sharing(const Graph& graph, const List<int>& operand_class) {
  Sharing first(graph.size());
  for (int at = 0; at < graph.size(); ++at) {
    const Node& node = graph[at];
    first[at] = at;
    if (node.kind == Kind::target || node.kind == Kind::store) continue;
    for (int earlier = 0; earlier < at && first[at] == at; ++earlier) {
      const Node& other = graph[earlier];
      bool same =
          other.kind == node.kind &&
          (node.operand == none || operand_class[other.operand] == operand_class[node.operand]);
      for (int i = 0; same && i < node.arity; ++i) {
        same = i < other.arity && first[other.input[i]] == first[node.input[i]];
      }
      if (same && same_operation(node, other)) first[at] = earlier;
    }
  }
  return first;
}

constexpr void share_subtree(const Graph& graph, Sharing& first, int node, int twin) {
  if (first[node] <= first[twin]) return;
  first[node] = first[twin];
  for (int i = 0; i < graph[node].arity; ++i) {
    share_subtree(graph, first, graph[node].input[i], graph[twin].input[i]);
  }
}

/// The guess: subtrees of one type are one value if they hold a reduction or a scan, since writing
/// one twice is how a program reuses it. All other operands differ.
constexpr Sharing guess_sharing(const Graph& graph) {
  Sharing first(graph.size());
  List<bool> costly(graph.size());
  bool any_costly = false;
  for (int at = 0; at < graph.size(); ++at) {
    const Node& node = graph[at];
    first[at] = at;
    bool holds = is_collective(node.kind);
    for (int i = 0; any_costly && i < node.arity; ++i) holds |= costly[node.input[i]];
    costly[at] = holds;
    any_costly |= holds;
  }
  if (!any_costly) return first;
  const Sharing twin = find_sharing(graph, List<int>(graph.size(), 0));
  for (int at = 0; at < graph.size(); ++at) {
    if (costly[at]) share_subtree(graph, first, at, twin[at]);
  }
  return first;
}

/// Points each input at the first node with its value. The others are left unreachable.
constexpr void apply_sharing(Graph& graph, const Sharing& first) {
  for (Node& node : graph) {
    for (int i = 0; i < node.arity; ++i) node.input[i] = first[node.input[i]];
  }
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
