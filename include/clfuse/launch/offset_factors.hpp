// Takes the offsets of a quantised product out of its factors, which matrix units can then take.
#pragma once

#include <initializer_list>

#include "clfuse/graph/type_rules.hpp"
#include "clfuse/launch/shaped_graph.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// A factor of a product of int32_t that is views of 8-bit integers, perhaps less one number.
struct OffsetFactor {
  int whole, bytes = none, offset = none;
  List<int> views;  ///< From the innermost.

  OffsetFactor(const ShapedGraph& graph, int factor) : whole(factor) {
    bool is_reshaped = false;
    for (int at = factor;; at = graph.nodes[at].input[0]) {
      const Node& node = graph.nodes[at];
      if (is_byte(node.type)) bytes = at;
      if (node.type != Type::int32 || node.arity == 0) return;
      const bool pads = node.kind == Kind::pad && node.arity == 1;
      is_reshaped |= node.kind == Kind::reshape;
      if (pads && (is_reshaped || offset != none)) return;
      if (pads || node.kind == Kind::reshape || node.kind == Kind::slice ||
          node.kind == Kind::window || node.kind == Kind::relabel) {
        views.insert(0, at);
      } else if (*node.op == op::subtract && offset == none &&
                 graph.nodes[node.input[1]].kind == Kind::scalar) {
        offset = node.input[1];
      } else if (node.op->rule != Rule::conversion || node.kind != Kind::elementwise) {
        return;
      }
    }
  }
};

/// With a = p - s and b = q - t, the sum of a * b is that of p * q, less those of s * b and p * t.
/// Padding is zero in all of them, and all wrap round alike, so no bit of the result changes.
class OffsetHoisting {
 public:
  OffsetHoisting(ShapedGraph& graph, int product)
      : graph_(graph), product_(product), summed_(graph.nodes[product].along) {}

  /// Returns whether the product has that form.
  [[gnu::cold]] bool apply(Choices& choices) {
    const Node terms = graph_.nodes[graph_.nodes[product_].input[0]];
    const OffsetFactor a(graph_, terms.input[0]), b(graph_, terms.input[1]);
    if (a.bytes == none || b.bytes == none || (a.offset == none && b.offset == none)) return false;
    const int p = without_offset(a), q = without_offset(b);
    int total = add_operator(Kind::contract, op::matmul, elementwise(op::multiply, p, q), summed_);
    if (a.offset != none) total = elementwise(op::subtract, total, sum_of_offset_times(a, b.whole));
    if (b.offset != none) total = elementwise(op::subtract, total, sum_of_offset_times(b, p));
    graph_.nodes[product_] = graph_.nodes[total];

    choices = Choices(graph_.nodes.size());
    for (const int sum : sums_) choices.cut[sum] = Cut::other_rows;
    return true;
  }

 private:
  /// Just before the product.
  int add(const Node& node, std::initializer_list<int> inputs, const Numbers& numbers = {}) {
    return graph_.insert_derived(product_++, with_inputs(node, inputs), numbers);
  }

  int add_operator(Kind kind, const Operator& op, int input, AxisSet along) {
    return add(operator_node(kind, op, {graph_.nodes[input]}, along), {input});
  }

  int elementwise(const Operator& op, int a, int b) {
    return add(operator_node(Kind::elementwise, op, {graph_.nodes[a], graph_.nodes[b]}, 0), {a, b});
  }

  int sum(int terms, AxisSet along) {
    if (along == 0) return terms;
    return sums_[sums_.add(add_operator(Kind::reduce, op::matmul, terms, along))];
  }

  /// The factor's views from the `first` on, of another node.
  int viewed(const OffsetFactor& factor, int first, int node) {
    for (int at = first; at < factor.views.size(); ++at) {
      Node view = graph_.nodes[factor.views[at]];
      view.type = view.operand_type = graph_.nodes[node].type;
      node = add(view, {node}, Numbers(graph_.numbers[factor.views[at]]));
    }
    return node;
  }

  int without_offset(const OffsetFactor& factor) {
    const int bytes = viewed(factor, 0, factor.bytes);
    return add(cast_node(op::cast, Type::int32, graph_.nodes[bytes]), {bytes});
  }

  int sum_of_offset_times(const OffsetFactor& factor, int other) {
    const List<int>& views = factor.views;
    int first = 0;
    while (first < views.size() && graph_.nodes[views[first]].kind != Kind::pad) ++first;
    if (first == views.size()) return elementwise(op::multiply, factor.offset, sum(other, summed_));

    // Padded, the offset varies along only a few axes. The other factor is first summed along the
    // rest.
    const Shape image = graph_.input_shape(views[first]);
    AxisSet padded = 0;
    bool axes_moved = false;
    for (int at = first; at < views.size(); ++at) {
      const Node& view = graph_.nodes[views[at]];
      if (view.kind == Kind::pad) padded |= axes_moved ? all_axes(max_rank) : view.along;
      axes_moved |= view.kind != Kind::pad && view.kind != Kind::slice;
    }
    const Node spread = view_node(Kind::broadcast, graph_.nodes[factor.offset], image.rank(), 0);
    const int offsets = viewed(
        factor, first,
        add(spread, {factor.offset}, with_extent(image, all_axes(image.rank()) & ~padded, 1)));
    AxisSet varying = 0;
    for (int axis = 0; axis < graph_.shapes[offsets].rank(); ++axis)
      varying |= graph_.shapes[offsets].from_end(axis) != 1 ? 1U << axis : 0;
    return sum(elementwise(op::multiply, offsets, sum(other, summed_ & ~varying)),
               summed_ & varying);
  }

  ShapedGraph& graph_;
  int product_;
  AxisSet summed_;
  List<int> sums_;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
