// How frames pass through views, and which reduction or scan can lend a kernel its space.
#pragma once

#include "clfuse/graph/step.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Leaves the slices and gathers along which `node` does not vary: they cannot affect it. So
/// `take_along(log_softmax(x), labels)` reads the sums of x's own rows.
constexpr Frame simplified(const Graph& graph, const List<Scope>& scopes, const Node& node,
                           Frame frame) {
  while (frame.scope != none) {
    const AxisSet varying = frame.axes.image(node.varying());
    if (varying == 0) return {};
    const Scope& scope = scopes[frame.scope];
    const Node& view = graph[scope.view];
    if ((view.kind != Kind::slice && view.kind != Kind::gather) || (varying & view.along) != 0)
      break;
    frame = {scope.parent.scope, frame.axes.then(scope.parent.axes)};
  }
  return frame;
}

/// The frame of the first input of a view that lies in `frame`.
constexpr Frame beneath(const Graph& graph, List<Scope>& scopes, int view, Frame frame) {
  const Node& node = graph[view];
  if (node.kind == Kind::broadcast) return frame;
  if (node.kind == Kind::relabel) return {frame.scope, node.relabelling.then(frame.axes)};
  int mask = none;
  if (frame.scope != none) {
    const Scope& around = scopes[frame.scope];
    const bool unmoved = frame.axes == AxisMap::identity(max_rank).only(frame.axes.image());
    if (around.inverse && around.view == view && unmoved) return around.parent;
    mask = around.mask;
  }
  return {scopes.add({.view = view, .parent = frame, .mask = mask}),
          AxisMap::identity(graph[node.input[0]].rank)};
}

/// Looks beneath an output for a reduction or a scan that only invertible views separate from it.
class AnchorSearch {
 public:
  constexpr AnchorSearch(const Graph& graph, const Choices& choices, const Output& output)
      : graph_(graph), choices_(choices), output_(output), seen_(graph.size()) {
    if (pattern_of(graph[output.node]) == Pattern::scatter) return;
    search(output.value, {none, AxisMap::identity(graph[output.value].rank)});
  }

  constexpr int anchor() const { return anchor_; }

  /// The output's frame in the anchor's space. Adds the inverse reshapes on the way to `scopes`.
  constexpr Frame root_frame(List<Scope>& scopes) const {
    Frame root{none, found_.axes.inverse()};
    for (int at = found_.scope; at != none; at = scopes_[at].parent.scope) {
      root = {scopes.add({.view = scopes_[at].view, .parent = root, .inverse = true}),
              scopes_[at].parent.axes.inverse()};
    }
    return root;
  }

 private:
  constexpr void search(int at, Frame frame) {
    const Node& node = graph_[at];
    const bool loaded = at == output_.node ? at != output_.into : choices_.cut[at] != Cut::no;
    if (anchor_ != none || seen_[at] || loaded || node.arity == 0) return;
    seen_[at] = true;
    frame.axes = frame.axes.only(all_axes(node.rank));
    frame = simplified(graph_, scopes_, node, frame);
    if (node.kind == Kind::sort && at != output_.node) return;  // It has a kernel to itself.
    if (is_collective(node.kind)) return consider(at, frame);
    const bool is_view = node.kind != Kind::elementwise;
    search(node.input[0], is_view ? beneath(graph_, scopes_, at, frame) : frame);
    for (int i = 1; i < node.arity; ++i) search(node.input[i], frame);
  }

  /// The axes along which the values in a scope, or in the output, may vary.
  constexpr AxisSet varying_in(int scope) const {
    return graph_[scope == none ? output_.value : graph_[scopes_[scope].view].input[0]].varying();
  }

  constexpr void consider(int at, Frame frame) {
    const Node& node = graph_[at];
    // An axis that was reduced away comes back by broadcasting, as in x - mean<0>(x).
    const AxisSet returned =
        varying_in(frame.scope) & ~frame.axes.image() & node.along & ~frame.axes.inverse().image();
    frame.axes.pair_up(returned, returned);
    for (Frame level = frame;; level = scopes_[level.scope].parent) {
      if (level.scope != none && graph_[scopes_[level.scope].view].kind != Kind::reshape) return;
      if ((varying_in(level.scope) & ~level.axes.image()) != 0) return;
      if (level.scope == none) break;
    }
    anchor_ = at;
    found_ = frame;
  }

  const Graph& graph_;
  const Choices& choices_;
  Output output_;
  List<bool> seen_;
  List<Scope> scopes_;
  int anchor_ = none;
  Frame found_{};
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
