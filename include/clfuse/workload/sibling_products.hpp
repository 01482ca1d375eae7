// Finds products of one input with constant weights, such as queries, keys and values.
#pragma once

#include "clfuse/workload/value_graph.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// A product with constant weights, and what follows it with no inputs but constants.
struct Layer {
  int shared = none;   ///< The factor that is no constant.
  List<int> vertices;  ///< The product's terms, the product, and so on.
  List<int> axes;      ///< For each of those: the axis of the weights' outputs.
};

using Siblings = List<Layer>;

class SiblingSearch {
 public:
  SiblingSearch(const ValueGraph& graph, Span<int> results)
      : graph_(graph), uses_(graph.count_uses(results)), facts_(graph.size()) {
    for (const int result : results) facts_[result].could_fuse = true;
    for (int at = graph.size() - 1; at >= 0; --at) {
      if (uses_[at] > 0) note_user(at);
    }
  }

  /// Each set has at least two layers.
  List<Siblings> find() const {
    List<Siblings> sets;
    List<int> latest(graph_.size(), none);  // The last set with each shared factor.
    for (int at = 0; at < graph_.size(); ++at) {
      if (graph_[at].kind != Kind::contract || uses_[at] == 0) continue;
      Layer layer = layer_at(at);
      if (layer.shared == none) continue;
      int& set = latest[layer.shared];
      if (set == none || sets[set].size() == most_siblings || !are_alike(sets[set][0], layer))
        set = sets.add({});
      sets[set].add(std::move(layer));
    }
    List<Siblings> found;
    for (Siblings& set : sets) {
      if (set.size() > 1) found.add(std::move(set));
    }
    return found;
  }

 private:
  static constexpr int most_siblings = 8;

  struct Facts {
    int user = none;          ///< The only one, if there is just one.
    bool could_fuse = false;  ///< What follows would need a kernel if a slice came before it.
    bool is_terms = false;
  };

  void note_user(int at) {
    const Vertex& user = graph_[at];
    const bool is_arithmetic = user.kind == Kind::elementwise && !facts_[at].is_terms;
    // Any kernel can scale an input as it loads it, and attention skips the values that it blanks.
    const bool blanks = *user.op == op::where && *graph_[user.input[0]].op == op::is_visible;
    const bool passes_on = graph_.is_transparent(at) || blanks ||
                           (is_arithmetic && *user.op == op::multiply && varying_inputs(user) == 1);
    for (const int input : user.inputs()) {
      facts_[input].user = uses_[input] == 1 ? at : none;
      facts_[input].could_fuse |= passes_on ? facts_[at].could_fuse : is_arithmetic;
      facts_[input].is_terms |= user.kind == Kind::contract;
    }
  }

  int varying_inputs(const Vertex& vertex) const {
    int count = 0;
    for (const int input : vertex.inputs()) count += graph_[input].constant ? 0 : 1;
    return count;
  }

  /// With no shared factor if the product is not to be merged.
  Layer layer_at(int product) const {
    const Vertex& terms = graph_[graph_[product].input[0]];
    if (varying_inputs(terms) != 1) return {};
    const int shared = terms.input[graph_[terms.input[0]].constant ? 1 : 0];
    int axis = 0;
    while (axis < terms.rank &&
           (graph_[shared].shape.from_end(axis) != 1 || graph_[product].shape.from_end(axis) <= 1))
      ++axis;
    if (axis == terms.rank) return {};

    Layer layer{shared, {graph_[product].input[0], product}, {axis, axis}};
    while ((axis = axis_in_user(layer.vertices.back(), axis)) != none) {
      layer.vertices.add(facts_[layer.vertices.back()].user);
      layer.axes.add(axis);
    }
    while (graph_[layer.vertices.back()].kind == Kind::relabel)  // Keys alone may be transposed.
      layer.vertices.truncate(layer.vertices.size() - 1);
    return facts_[layer.vertices.back()].could_fuse ? Layer{} : layer;
  }

  /// What an axis of a vertex becomes in its only user, or none if the layer ends before that.
  int axis_in_user(int at, int axis) const {
    const int next = facts_[at].user;
    if (next == none || facts_[next].is_terms) return none;
    const Vertex& user = graph_[next];
    const Shape& shape = graph_[at].shape;
    if (user.kind == Kind::relabel) return user.relabelling[axis];
    if (user.kind == Kind::reshape)
      return axis == 0 && user.shape.from_end(0) == shape.from_end(0) ? 0 : none;
    return user.kind == Kind::elementwise && varying_inputs(user) == 1 && user.shape == shape
               ? axis
               : none;
  }

  bool are_alike(const Layer& a, const Layer& b) const {
    const auto match = [&](int x, int y, int axis) {
      const Vertex &first = graph_[x], &second = graph_[y];
      return first.type == second.type && first.constant == second.constant &&
             with_extent(first.shape, 1U << axis, 1) == with_extent(second.shape, 1U << axis, 1);
    };
    bool alike = a.vertices.size() == b.vertices.size();
    for (int at = 0; alike && at < a.vertices.size(); ++at) {
      const Vertex &first = graph_[a.vertices[at]], &second = graph_[b.vertices[at]];
      alike = same_operation(first, second) && a.axes[at] == b.axes[at] &&
              match(a.vertices[at], b.vertices[at], a.axes[at]);
      for (int i = 0; alike && first.kind == Kind::elementwise && i < first.arity; ++i)
        alike = match(first.input[i], second.input[i], a.axes[at]);
    }
    return alike;
  }

  const ValueGraph& graph_;
  List<int> uses_;
  List<Facts> facts_;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
