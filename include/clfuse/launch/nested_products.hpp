// Where a product feeds a depthwise convolution: either it stays on chip, or it is stored together
// with the arithmetic that follows it.
#pragma once

#include "clfuse/kernels/expansion.hpp"
#include "clfuse/launch/binding.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// The product beneath the first factor of a step, if nothing else uses it.
class Feeder {
 public:
  Feeder(ShapedGraph& graph, Choices& choices, const BoundStep& step)
      : graph_(graph),
        choices_(choices),
        terms_(graph.nodes[step.code.anchor].input[0]),
        reached_(graph.nodes.size()) {
    reached_[factor()] = true;
    for (int at = factor(); at >= 0 && product_ == none; --at) {
      const Node& node = graph.nodes[at];
      if (!reached_[at]) continue;
      if (*node.op == op::matmul) {
        product_ = at;
      } else if (choices.cut[at] == Cut::no && keeps_strides(at)) {
        for (int i = 0; i < node.arity; ++i) reached_[node.input[i]] = true;
      }
    }
    if (product_ != none && has_other_users()) product_ = none;
  }

  /// Returns whether it changed the plan. A product that is stored though it may nest did not suit.
  bool place(const DeviceTraits& device) {
    if (product_ == none || choices_.cut[product_] != Cut::other_rows) return false;
    Node& product = graph_.nodes[product_];
    const Shape& terms = graph_.input_shape(product_);
    const std::int64_t length = terms.from_end(0);
    if (product.is_nested || product.kind != Kind::contract || traits(product.type).bytes != 2 ||
        device.matrix_units == MatrixUnits::none || length > longest_nested_sum ||
        terms.elements() != length * graph_.shapes[product_].elements())
      return store_result();
    product.is_nested = true;
    choices_.cut[product_] = Cut::no;
    return true;
  }

  /// The skeleton rounds what it keeps on chip, so the hook need not. Returns whether it did.
  bool drop_rounding() {
    if (product_ == none) return false;
    bool dropped = false;
    for (int at = factor(); at > product_ && !computes(at); at = graph_.nodes[at].input[0]) {
      Node& node = graph_.nodes[at];
      if (!(*node.op == op::cast) || node.type != graph_.nodes[node.input[0]].type) continue;
      node.op = &op::retype;
      dropped = true;
    }
    return dropped;
  }

 private:
  /// Stores the last arithmetic beneath the windows in place of the bare sums, if there is any.
  bool store_result() {
    int result = factor();
    while (result > product_ && !computes(result)) result = graph_.nodes[result].input[0];
    if (result <= product_ || graph_.shapes[result].elements() > graph_.shapes[product_].elements())
      return false;
    choices_.cut[product_] = Cut::no;
    choices_.cut[result] = Cut::costly;
    graph_.nodes[product_].is_nested = false;
    return true;
  }

  int factor() const { return graph_.nodes[terms_].input[0]; }

  bool computes(int at) const {
    const Node& node = graph_.nodes[at];
    return node.arity == 0 || (node.kind == Kind::elementwise && node.op->rule != Rule::conversion);
  }

  bool keeps_strides(int at) const {
    const Node& node = graph_.nodes[at];
    const bool moves = node.operand != none && graph_.operand(at).variable;
    return !is_collective(node.kind) && node.kind != Kind::gather && !moves;
  }

  bool has_other_users() const {
    List<bool> needs(graph_.nodes.size());
    needs[product_] = true;
    for (int at = product_ + 1; at < graph_.nodes.size(); ++at) {
      const Node& node = graph_.nodes[at];
      for (int i = at == terms_ ? 1 : 0; i < node.arity; ++i) needs[at] |= needs[node.input[i]];
      if (needs[at] && !reached_[at]) return true;
    }
    return false;
  }

  ShapedGraph& graph_;
  Choices& choices_;
  int terms_;
  List<bool> reached_;
  int product_ = none;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
