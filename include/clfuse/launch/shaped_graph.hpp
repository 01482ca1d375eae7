// A statement's graph with what only a launch knows: its shapes, and which operands are the same.
#pragma once

#include "clfuse/graph/shape_rules.hpp"
#include "clfuse/graph/sharing.hpp"
#include "clfuse/launch/statement.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

struct ShapedGraph {
  Graph nodes;
  Sharing sharing;
  List<Shape> shapes;
  List<Numbers> numbers;  ///< Of each node that takes an operand.
  Operands operands;

  /// @throws Error if a value does not broadcast to its target.
  [[gnu::cold]] ShapedGraph(Span<Node> graph, Operands all_operands)
      : nodes(graph), shapes(nodes.size()), numbers(nodes.size()), operands(all_operands) {
    for (int at = 0; at < nodes.size(); ++at) {
      const Node& node = nodes[at];
      const Shape* inputs[max_inputs] = {};
      for (int i = 0; i < node.arity; ++i) inputs[i] = &shapes[node.input[i]];
      if (node.operand != none) numbers[at] = operand(at).numbers;
      shapes[at] = shape_of(node, inputs, numbers[at]);
    }
    sharing = find_sharing(nodes, operand_classes());
    apply_sharing(nodes, sharing);
  }

  const Operand& operand(int node) const { return *operands[nodes[node].operand]; }
  const Shape& input_shape(int node) const { return shapes[nodes[node].input[0]]; }

  /// Whether a node's elements lie in a tensor of the user's, rather than in a temporary.
  bool is_tensor(int node) const { return nodes[node].kind <= Kind::target; }

  bool is_view_of_target(int node) const {
    while (nodes[node].arity > 0) node = nodes[node].input[0];
    return nodes[node].kind == Kind::target;
  }

  /// Puts a node at `at`, where the one that was there and all after it move up. Returns `at`.
  /// Choices made for the graph before no longer apply.
  int insert(int at, const Node& node, const Shape& shape, const Numbers& own = {}) {
    for (Node& later : nodes) {
      for (int i = 0; i < later.arity; ++i) later.input[i] += later.input[i] >= at ? 1 : 0;
    }
    nodes.insert(at, node);
    shapes.insert(at, shape);
    numbers.insert(at, own);
    return at;
  }

  /// The same for a node whose shape follows from its inputs.
  int insert_derived(int at, const Node& node, const Numbers& own) {
    const Shape* inputs[max_inputs] = {};
    for (int i = 0; i < node.arity; ++i) inputs[i] = &shapes[node.input[i]];
    return insert(at, node, shape_of(node, inputs, own), own);
  }

  /// Turns `view(target) = value` into `target = inverse view(value)`, if the view has an inverse.
  bool move_view_to_value(int store) {
    const Node view = nodes[nodes[store].input[0]];
    if (view.kind != Kind::reshape && view.kind != Kind::relabel) return false;
    const int target = view.input[0];
    Node value{.kind = Kind::broadcast,
               .type = nodes[nodes[store].input[1]].type,
               .rank = view.rank,
               .arity = 1};
    value.input[0] = nodes[store].input[1];
    value.input[0] = insert(store, value, Shape(shapes[store]));
    value.kind = view.kind;
    value.rank = nodes[target].rank;
    value.relabelling = view.relabelling.inverse();
    const int moved = insert(store + 1, value, Shape(shapes[target]));

    Node& assignment = nodes[moved + 1];
    assignment.rank = value.rank;
    assignment.input[0] = target;
    assignment.input[1] = moved;
    shapes[moved + 1] = shapes[target];
    return true;
  }

 private:
  List<int> operand_classes() const {
    List<int> classes(operands.size());
    for (int at = 0; at < classes.size(); ++at) {
      const Operand& operand = *operands[at];
      const auto equals = [&](const Operand& other) {
        return operand.storage == other.storage && operand.variable == other.variable &&
               operand.numbers == other.numbers;
      };
      while (!equals(*operands[classes[at]])) ++classes[at];
    }
    return classes;
  }
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
