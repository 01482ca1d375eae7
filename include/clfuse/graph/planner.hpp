// Divides a statement's graph among as few kernels as can hold it.
#pragma once

#include "clfuse/graph/fusion.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

class Planner {
 public:
  constexpr Planner(const Graph& graph, Choices& choices) : graph_(graph), choices_(choices) {
    for (const Node& node : graph) has_collective_ |= is_collective(node.kind);
  }

  /// Each failed try adds a cut or sets an output apart, so the tries come to an end.
  constexpr Plan plan() {
    while (!try_to_plan()) plan_ = {};
    return static_cast<Plan&&>(plan_);
  }

 private:
  /// Temporaries come first, in the graph's order. Targets that go through one are written last,
  /// when nothing is left to read them.
  constexpr bool try_to_plan() {
    List<Output> temporaries, stores, copies;
    for (int at = 0; at < graph_.size(); ++at) {
      const Node& node = graph_[at];
      const bool is_cut = choices_.cut[at] != Cut::no;
      if (node.kind == Kind::store) {
        stores.add({at, node.input[1], is_cut ? at : node.input[0]});
        if (is_cut) copies.add({at, at, node.input[0]});
      } else if (is_cut) {
        if (!temporaries.empty() && !are_siblings(temporaries.back().node, at) &&
            !add_steps(temporaries)) {
          return false;
        }
        temporaries.add({at, at, at});
      }
    }
    return add_steps(temporaries) && add_steps(stores) && add_steps(copies);
  }

  /// Neighbouring reductions along the same axes are likely to read the same rows.
  constexpr bool are_siblings(int first, int second) const {
    const Node& a = graph_[first];
    const Node& b = graph_[second];
    return a.kind == Kind::reduce && b.kind == Kind::reduce && a.rank == b.rank &&
           a.along == b.along && choices_.part[first] == choices_.part[second];
  }

  /// Empties `pending`.
  constexpr bool add_steps(List<Output>& pending) {
    while (!pending.empty()) {
      if (!add_step(pending)) return false;
    }
    return true;
  }

  /// Takes a leader from `pending`, and every output that can share its kernel.
  constexpr bool add_step(List<Output>& pending) {
    int leader = 0;
    int anchor = none;
    Frame root{none, AxisMap::identity(graph_[pending[0].node].rank)};
    for (int at = 0; has_collective_ && anchor == none && at < pending.size(); ++at) {
      const AnchorSearch search(graph_, choices_, pending[at]);
      if (search.anchor() == none) continue;
      leader = at;
      anchor = search.anchor();
      root = search.root_frame(plan_.scopes);
    }

    const int first = pending[leader].node;
    Fusion fusion(graph_, choices_, plan_.scopes, anchor);
    fusion.add_output(pending[leader], root);
    pending.remove(leader);
    for (int at = 0; at < pending.size();) {
      Frame frame = root;
      if (choices_.part[pending[at].node] == choices_.part[first] &&
          find_frame(pending[at], graph_[first].rank, anchor, frame)) {
        fusion.add_output(pending[at], frame);
        pending.remove(at);
      } else {
        ++at;
      }
    }
    if (fusion.amended()) return false;
    plan_.steps.add(fusion.finish());
    return true;
  }

  /// Whether an output can join a step. `frame` starts as the leader's, and becomes the output's.
  constexpr bool find_frame(const Output& output, int leader_rank, int anchor, Frame& frame) {
    const int rank = graph_[output.node].rank;
    if (anchor == none) return rank == leader_rank;
    const Node& rows = graph_[anchor];
    const AnchorSearch search(graph_, choices_, output);
    if (search.anchor() != none) {
      const Node& own = graph_[search.anchor()];
      frame = search.root_frame(plan_.scopes);
      return own.kind == rows.kind && own.rank == rows.rank && own.along == rows.along;
    }
    // A leader that keeps only a row's total has dropped the axes that this output may fill.
    if (rank == rows.rank && (frame.scope == none || rank != leader_rank)) {
      frame = {none, AxisMap::identity(rank)};
      return true;
    }
    return rank == leader_rank;
  }

  const Graph& graph_;
  Choices& choices_;
  Plan plan_;
  bool has_collective_ = false;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
