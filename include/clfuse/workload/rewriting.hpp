// Copies the live part of a graph, and on the way merges sibling products and packs their weights.
#pragma once

#include "clfuse/workload/sibling_products.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// In the copy the constants come first, and each product has its terms to itself.
class Rewriting {
 public:
  Rewriting(const ValueGraph& from, Span<int> results) : from_(from), copies_(from.size(), none) {
    const List<int> uses = from.count_uses(results);
    const List<Siblings> sets = SiblingSearch(from, results).find();
    List<const Siblings*> set_at(from.size());
    for (const Siblings& set : sets) set_at[set[0].vertices[1]] = &set;
    for (const bool constant : {true, false}) {
      for (int at = 0; at < from.size(); ++at) {
        if (uses[at] == 0 || from[at].constant != constant) continue;
        if (set_at[at] != nullptr) merge(*set_at[at]);
        if (copies_[at] == none) copies_[at] = add(renumbered(at), from[at].own, from[at].port);
      }
    }
  }

  ValueGraph& graph() { return to_; }
  int copy_of(int at) const { return copies_[at]; }

 private:
  Node renumbered(int at) const {
    Node node = from_[at];
    for (int i = 0; i < node.arity; ++i) node.input[i] = copies_[node.input[i]];
    return node;
  }

  int add(Node node, const Operand& own, int port) {
    if (port != none) return to_.add_apart(node, own, port);
    if (node.kind != Kind::contract) return to_.add(node, own);
    Node terms = to_[node.input[0]];
    for (int side = 0; side < 2; ++side) {
      if (to_[terms.input[side]].constant && !to_[terms.input[1 - side]].constant)
        terms.input[side] = packed(terms.input[side], node.along);
    }
    node.input[0] = to_.add_apart(terms);
    return to_.add(node);
  }

  /// Constant weights, stored with the axes of the sum last. Those of a single input channel, as
  /// in a depthwise convolution, have them first, since vectors then lie along the outputs.
  int packed(int weights, AxisSet summed) {
    const int rank = to_[weights].rank, count = count_of(summed);
    AxisMap order = AxisMap::identity(rank);
    if (count > 1 && to_[weights].shape.from_end(0) == 1) {
      for (int axis = 0; axis < rank; ++axis) order.set(axis, (axis + rank - count) % rank);
    }
    int base = weights;
    while (to_.is_transparent(base)) base = to_[base].input[0];
    const int ordered = to_.relabel(weights, rank, order);
    if (to_.keeps_order(ordered) || to_[base].kind == Kind::window ||
        to_[base].kind == Kind::broadcast || to_.is_widened_bytes(weights))
      return weights;
    const int copy = to_.convert(op::retype, to_[ordered].type, ordered);
    to_[copy].pinned = true;
    return to_.relabel(copy, rank, order.inverse());
  }

  /// Adds one layer with the outputs of all, of which each of theirs is a slice.
  void merge(const Siblings& set) {
    const Layer& first = set[0];
    const int last = first.vertices.size() - 1;
    int merged = copies_[first.shared];
    for (int step = 0; step <= last; ++step) {
      const Vertex& vertex = from_[first.vertices[step]];
      Node node = vertex;
      for (int i = 0; i < node.arity; ++i)
        node.input[i] = from_[vertex.input[i]].constant ? joined(set, step, i) : merged;
      Operand own = vertex.own;
      if (node.kind == Kind::reshape) own.numbers.set_from_end(0, to_[merged].shape.from_end(0));
      merged = add(node, own, none);
    }
    std::int64_t start = 0;
    for (const Layer& layer : set) {
      const std::int64_t count = from_[layer.vertices[last]].shape.from_end(first.axes[last]);
      // Only the last of them has a user outside the layer.
      const int part = to_.slice(merged, first.axes[last], {start, count, 1});
      for (int step = 1; step <= last; ++step) copies_[layer.vertices[step]] = part;
      start += count;
    }
  }

  /// One constant input of one step of the layers, for all their outputs.
  int joined(const Siblings& set, int step, int input) {
    const int axis = set[0].axes[step];
    const auto constant_of = [&](const Layer& layer) {
      return copies_[from_[layer.vertices[step]].input[input]];
    };
    bool is_common = to_[constant_of(set[0])].shape.from_end(axis) == 1;
    for (const Layer& layer : set) is_common &= constant_of(layer) == constant_of(set[0]);
    if (is_common) return constant_of(set[0]);

    List<int> parts;
    std::int64_t extent = 0;
    for (const Layer& layer : set) {
      const int part = constant_of(layer);
      const Vertex& user = from_[layer.vertices[step]];
      Shape shape = relabelled(to_[part].shape, AxisMap::identity(max_rank), user.rank);
      shape.set_from_end(axis, user.shape.from_end(axis));
      parts.add(to_.with_shape(Kind::broadcast, part, shape));
      extent += shape.from_end(axis);
    }
    const int whole = to_.place(parts, axis, 0, extent);
    to_[whole].pinned = true;
    return whole;
  }

  const ValueGraph& from_;
  ValueGraph to_;
  List<int> copies_;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
