// Stores a product's factor beforehand where that is quicker than fusing it.
#pragma once

#include "clfuse/launch/binding.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// About how many instructions an element of a node takes.
inline int cost_of(const ShapedGraph& graph, const Choices& choices, int at, int budget) {
  constexpr int function = 12, load = 3;
  const Node& node = graph.nodes[at];
  if (choices.cut[at] != Cut::no || is_collective(node.kind)) return load;
  int cost = node.kind == Kind::tensor ? load : 0;
  if (node.kind == Kind::elementwise)
    cost = node.op->rule == Rule::floating || *node.op == op::divide ? function : 1;
  for (int i = 0; i < node.arity && cost < budget; ++i)
    cost += cost_of(graph, choices, node.input[i], budget - cost);
  return cost;
}

/// Whether saving `instructions` is worth writing a node, reading it back, and one more launch.
inline bool is_worth_storing(const ShapedGraph& graph, int at, double instructions) {
  constexpr double per_byte = 20, launch = 1e8;
  const auto bytes =
      static_cast<double>(graph.shapes[at].elements() * traits(graph.nodes[at].type).bytes);
  return instructions >= per_byte * bytes + launch;
}

/// Stores a factor's arithmetic if repeating it, for each tile and each tap, would take longer.
inline bool store_if_costly(const ShapedGraph& graph, Choices& choices, int factor,
                            double evaluations) {
  const auto passes_through = [&](const Node& node) {
    return node.arity > 0 && (node.kind == Kind::elementwise ? node.op->rule == Rule::conversion
                                                             : !is_collective(node.kind));
  };
  while (choices.cut[factor] == Cut::no && passes_through(graph.nodes[factor]))
    factor = graph.nodes[factor].input[0];
  if (choices.cut[factor] != Cut::no || graph.nodes[factor].kind != Kind::elementwise) return false;
  const double repeats = evaluations - static_cast<double>(graph.shapes[factor].elements());
  if (!is_worth_storing(graph, factor, repeats * (cost_of(graph, choices, factor, 1000) - 3)))
    return false;
  choices.cut[factor] = Cut::costly;
  return true;
}

/// Puts views over a node, just before `user`, which moves up with each.
class ViewStack {
 public:
  ViewStack(ShapedGraph& graph, Choices& choices, int base, int& user)
      : graph_(graph), choices_(choices), top_(base), user_(user) {}

  int top() const { return top_; }

  /// The same as a node of the graph, which may lie over something else.
  void repeat(int view) { add(graph_.nodes[view], Numbers(graph_.numbers[view])); }

  /// Adds zeros up to a multiple.
  void pad(int axis, int multiple) {
    resize(Kind::pad, axis, round_up(graph_.shapes[top_].from_end(axis), multiple));
  }
  void trim(int axis, std::int64_t extent) { resize(Kind::slice, axis, extent); }
  void store() { choices_.cut[top_] = Cut::layout; }

 private:
  void resize(Kind kind, int axis, std::int64_t extent) {
    const Node& input = graph_.nodes[top_];
    Node view = view_node(kind, input, input.rank, 1U << axis);
    view.op = &op::repack;
    view.single = input.single & ~view.along;
    view.arity = 1;
    add(view, {0, extent, 1});
  }

  void add(Node view, const Numbers& numbers) {
    view.input[0] = top_;
    top_ = graph_.insert_derived(user_++, view, numbers);
    choices_.cut.insert(top_, Cut::no);
    choices_.part.insert(top_, 0);
  }

  ShapedGraph& graph_;
  Choices& choices_;
  int top_;
  int& user_;
};

/// How a factor that the matrix units take in slowly is stored.
struct Repacking {
  int width;            ///< Its rows are padded to a multiple of this.
  bool is_turned;       ///< To run along k, unless it is seen through windows.
  double instructions;  ///< That this saves.
};

/// Stores input `side` of a product's terms, from beneath the views that the product put over it.
inline bool repack(ShapedGraph& graph, Choices& choices, int terms, int side, Repacking how) {
  for (int at = graph.nodes[terms].input[side]; graph.nodes[at].arity > 0;
       at = graph.nodes[at].input[0]) {
    how.is_turned &= graph.nodes[at].kind != Kind::window;
    if (choices.cut[at] == Cut::layout) return false;
  }
  const auto is_kept_above = [&](const Node& node) {
    if (node.op->rule != Rule::conversion)
      return node.kind == Kind::window || (*node.op == op::pad && node.arity == 1) ||
             (node.kind == Kind::relabel && !how.is_turned);
    const Type from = graph.nodes[node.input[0]].type;
    return from == node.type || (traits(from).bytes == 1 && node.type == Type::int32);
  };
  int user = terms, factor = graph.nodes[terms].input[side];
  for (; choices.cut[factor] == Cut::no && is_kept_above(graph.nodes[factor]); side = 0) {
    user = factor;
    factor = graph.nodes[user].input[0];
  }
  if (!is_worth_storing(graph, factor, how.instructions)) return false;

  const std::int64_t extent = graph.shapes[factor].from_end(0),
                     padded = round_up(extent, how.width);
  // Copying mostly padding, as for an image's three channels, is no quicker.
  if (3 * padded > 4 * extent) return false;
  if (padded == extent && !graph.is_tensor(factor)) {
    if (choices.cut[factor] != Cut::no) return false;
    choices.cut[factor] = Cut::layout;
    return true;
  }
  ViewStack views(graph, choices, factor, user);
  views.pad(0, how.width);
  views.store();
  views.trim(0, extent);
  graph.nodes[user].input[side] = views.top();
  return true;
}

/// Stores the image beneath the windows of input `side` with its padding and with four channels,
/// and the weights likewise. Two pixels then make a vector, and a window's row is a run of them.
inline bool pair_pixels(ShapedGraph& graph, Choices& choices, int terms, int side,
                        double instructions) {
  List<int> windows;  // With the views above them, from the lowest.
  int image = graph.nodes[terms].input[side], channel_axis = 0;
  for (; choices.cut[image] == Cut::no; image = graph.nodes[image].input[0]) {
    const Node& node = graph.nodes[image];
    if (node.kind == Kind::window && channel_axis > 0) {
      --channel_axis;
    } else if (node.kind == Kind::relabel) {
      channel_axis = node.relabelling.inverse()[channel_axis];
    } else if (node.kind != Kind::elementwise || node.op->rule != Rule::conversion) {
      break;
    }
    windows.insert(0, image);
  }
  const int weights = graph.nodes[terms].input[1 - side];
  const std::int64_t channels = graph.shapes[terms].from_end(0);
  if (channel_axis != 0 || !(*graph.nodes[image].op == op::pad) || windows.empty() ||
      graph.nodes[windows[0]].kind != Kind::window || channels > 4 ||
      graph.shapes[image].from_end(0) != channels ||
      graph.shapes[weights].from_end(0) != channels || graph.nodes[weights].rank < 3 ||
      !is_worth_storing(graph, image, instructions))
    return false;

  ViewStack pixels(graph, choices, image, terms);
  pixels.pad(graph.nodes[image].axis(), 2);
  pixels.pad(0, 4);
  pixels.store();
  for (const int view : windows) pixels.repeat(view);
  ViewStack filters(graph, choices, weights, terms);
  filters.pad(1, 2);
  filters.pad(0, 4);
  filters.store();
  filters.trim(1, graph.shapes[weights].from_end(1));
  graph.nodes[terms].input[side] = pixels.top();
  graph.nodes[terms].input[1 - side] = filters.top();
  graph.shapes[terms].set_from_end(0, 4);
  return true;
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
