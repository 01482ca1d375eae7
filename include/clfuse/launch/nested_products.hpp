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
        problem_(step.problem),
        terms_(graph.nodes[step.code.anchor].input[0]),
        fed_(graph.nodes.size()) {
    List<bool> reached(graph.nodes.size());
    reached[factor()] = true;
    for (int at = factor(); at >= 0 && product_ == none; --at) {
      const Node& node = graph.nodes[at];
      if (reached[at] && *node.op == op::matmul) product_ = at;
      reached[at] = reached[at] && choices.cut[at] == Cut::no && keeps_strides(at);
      for (int i = 0; reached[at] && i < node.arity; ++i) reached[node.input[i]] = true;
    }
    if (product_ == none) return;
    find_fed();
    for (int at = product_ + 1; at < fed_.size() && product_ != none; ++at) {
      if (fed_[at] && !reached[at]) product_ = none;
    }
  }

  /// Returns whether it changed the plan. A product that is stored though it may nest did not suit.
  bool place(const DeviceTraits& device) {
    // A plan from the C++ compiler comes without its cuts.
    if (product_ == none ||
        (choices_.cut[product_] != Cut::other_rows && choices_.cut[product_] != Cut::no))
      return false;
    Node& product = graph_.nodes[product_];
    if (product.is_nested || device.matrix_units == MatrixUnits::none || !is_worth_nesting())
      return store_result();
    product.is_nested = true;
    choices_.cut[product_] = Cut::no;
    return true;
  }

  /// The skeleton rounds what it keeps on chip, so the hook need not. Returns whether it did.
  bool drop_rounding() {
    if (product_ == none) return false;
    bool dropped = false;
    for (int at = factor(); at != none && !computes(at); at = source_of(at)) {
      Node& node = graph_.nodes[at];
      if (!(*node.op == op::cast) || node.type != graph_.nodes[node.input[0]].type) continue;
      node.op = &op::retype;
      dropped = true;
    }
    return dropped;
  }

 private:
  /// It must be short sums of halves, of which the windows would compute few more than once. Widely
  /// dilated windows share no inputs, and a broadcast repeats them.
  bool is_worth_nesting() const {
    const Node& product = graph_.nodes[product_];
    const Shape& terms = graph_.input_shape(product_);
    const std::int64_t length = terms.from_end(0), sums = graph_.shapes[product_].elements();
    const Depthwise windows(problem_);
    const std::int64_t computed =
        problem_.elements(false) * windows.overlaps[0].step * windows.overlaps[1].step;
    return product.kind == Kind::contract && traits(product.type).bytes == 2 &&
           length <= longest_nested_sum && terms.elements() == length * sums &&
           computed <= 3 * sums;
  }

  /// Stores the last arithmetic beneath the windows in place of the bare sums, if the product's own
  /// kernel can do it.
  bool store_result() {
    int result = factor();
    while (result != none && !computes(result)) result = source_of(result);
    if (result == none || result == product_ ||
        graph_.shapes[result].elements() > graph_.shapes[product_].elements())
      return false;
    for (int at = product_ + 1; at < result; ++at) {
      const Kind kind = graph_.nodes[at].kind;
      if (fed_[at] && kind != Kind::elementwise && kind != Kind::reshape && kind != Kind::relabel)
        return false;
    }
    choices_.cut[product_] = Cut::no;
    choices_.cut[result] = Cut::costly;
    graph_.nodes[product_].is_nested = false;
    return true;
  }

  int factor() const { return graph_.nodes[terms_].input[0]; }

  bool computes(int at) const {
    const Node& node = graph_.nodes[at];
    return at == product_ || (node.kind == Kind::elementwise && node.op->rule != Rule::conversion);
  }

  bool keeps_strides(int at) const {
    const Node& node = graph_.nodes[at];
    const bool moves = node.operand != none && graph_.operand(at).variable;
    return !is_collective(node.kind) && node.kind != Kind::gather && !moves;
  }

  /// The input through which the product reaches a node, or none if there are several.
  int source_of(int at) const {
    const Node& node = graph_.nodes[at];
    int source = none;
    for (int i = 0; i < node.arity; ++i) {
      if (!fed_[node.input[i]]) continue;
      if (source != none) return none;
      source = node.input[i];
    }
    return source;
  }

  /// Leaves out the copies that sharing has made unreachable.
  void find_fed() {
    List<bool> is_used(fed_.size());
    for (int at = fed_.size() - 1; at > product_; --at) {
      const Node& node = graph_.nodes[at];
      is_used[at] |= node.kind == Kind::store;
      for (int i = 0; is_used[at] && i < node.arity; ++i) is_used[node.input[i]] = true;
    }
    fed_[product_] = true;
    for (int at = product_ + 1; at < fed_.size(); ++at) {
      const Node& node = graph_.nodes[at];
      for (int i = at == terms_ ? 1 : 0; is_used[at] && i < node.arity; ++i)
        fed_[at] |= fed_[node.input[i]];
    }
  }

  ShapedGraph& graph_;
  Choices& choices_;
  const Problem& problem_;
  int terms_;
  List<bool> fed_;  // The product, and what is computed from it but for the step's own sums.
  int product_ = none;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
