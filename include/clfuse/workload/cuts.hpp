// Chooses the values of a program that are stored, in a few passes over it.
//
// Each of them and what lies beneath it becomes a statement for the planner, which may cut further.
// So the cuts here only have to keep statements small, and to fall where the planner would not
// put them: after all that can fuse with a product, and where several statements need a value.
#pragma once

#include <algorithm>

#include "clfuse/workload/value_graph.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Planning a statement takes time that grows with the square of its size.
inline constexpr int most_vertices_in_statement = 128;
/// Each reduction that waits for another computes again what came before it.
inline constexpr int most_reductions_in_statement = 4;

class Cuts {
 public:
  Cuts(const ValueGraph& graph, Span<int> results)
      : graph_(graph), uses_(graph.count_uses(results)), facts_(graph.size()) {
    for (int at = 0; at < graph.size(); ++at) {
      if (uses_[at] > 0) classify(at);
    }
    for (const int result : results) fix(result);
    fold_constants();
    for (int at = 0; at < graph.size(); ++at) {
      if (uses_[at] > 0) look_beneath(at);
    }
    for (const int at : rejoined_) facts_[at].stored = facts_[at].fixed;
    for (int at = graph.size() - 1; at >= 0; --at) {
      if (uses_[at] > 0) find_owner(at);
    }
  }

  /// Whether a statement writes it.
  bool is_stored(int at) const { return facts_[at].stored; }
  bool is_in_memory(int at) const { return is_stored(at) || graph_[at].kind == Kind::tensor; }

 private:
  /// The most vertices, counted as a tree, that are computed again for each of their users.
  static constexpr int most_repeated = 48;
  static constexpr int several = -2;

  /// What a vertex needs, down to the stored values beneath it. All is counted as a tree.
  struct Cone {
    int product = none;
    int passes = 0;     ///< Reductions, scans and sorts that wait for each other.
    int scores = none;  ///< The stored product beneath a softmax.
    double vertices = 0;
    double operations = 0;
    double reads = 0;  ///< Elements.

    bool has_collective() const { return product != none || passes > 0; }
  };

  struct Facts {
    bool stored = false;
    bool fixed = false;  ///< Is stored whatever else is.
    bool storable = true;
    bool is_terms = false;
    bool foldable = false;  ///< A constant that is worth its memory.
    bool costly = false;    ///< Of a constant: it calls a function such as exp.
    double sources = 0;     ///< Of a constant: the elements of the tensors beneath it.
    int views = 0;          ///< In the run of them that ends here.
    Cone cone;
    int owner = none;  ///< The stored vertex whose statement computes it, or several.
    int frame = none;  ///< The view through which that sees it, or several.
    int owned = 0;
  };

  bool is_view(int at) const {
    const Vertex& vertex = graph_[at];
    return graph_.is_transparent(at) ||
           (vertex.arity > 0 && vertex.kind < Kind::elementwise && vertex.kind != Kind::sort);
  }

  /// The second half of a resize. Computing the first again is quicker than storing it.
  bool picks_rows(int at) const { return *graph_[at].op == op::pick && graph_[at].axis() == 2; }

  void fix(int at) { facts_[at].stored = facts_[at].fixed = graph_[at].kind != Kind::tensor; }

  void classify(int at) {
    constexpr std::int64_t largest_table = 1 << 22;
    const Vertex& vertex = graph_[at];
    Facts& own = facts_[at];
    if (vertex.kind == Kind::contract) facts_[vertex.input[0]].is_terms = true;
    if (vertex.kind == Kind::contract) facts_[vertex.input[0]].storable = false;
    if (vertex.kind == Kind::target) fix(vertex.input[0]);
    const bool follows_sort = vertex.arity > 0 && graph_[vertex.input[0]].kind == Kind::sort;
    if (vertex.pinned || vertex.kind == Kind::store || follows_sort) fix(at);
    own.storable = vertex.arity > 0 && vertex.kind != Kind::sort && vertex.kind != Kind::target &&
                   (own.stored || !is_view(at) || !is_target(vertex.input[0]));

    const auto elements = static_cast<double>(vertex.elements());
    own.sources = vertex.kind == Kind::tensor || is_collective(vertex.kind) ? elements : 0;
    own.costly = vertex.op->rule == Rule::floating || *vertex.op == op::pow;
    for (const int input : vertex.inputs()) {
      own.sources += facts_[input].sources;
      own.costly |= facts_[input].costly;
    }
    own.foldable = (!is_view(at) || vertex.kind == Kind::pad || vertex.kind == Kind::gather) &&
                   (elements <= own.sources || (own.costly && elements <= largest_table)) &&
                   !graph_.is_widened_bytes(at);
  }

  bool is_target(int at) const {
    return graph_[at].kind == Kind::target || (is_view(at) && !facts_[at].storable);
  }

  /// Stores the constants that are nearest to the rest, but none that is larger than its sources.
  void fold_constants() {
    List<bool> wanted(graph_.size());
    for (int at = graph_.size() - 1; at >= 0; --at) {
      const Vertex& vertex = graph_[at];
      if (uses_[at] == 0 || (vertex.constant && (!wanted[at] || facts_[at].stored))) continue;
      if (vertex.constant && facts_[at].foldable && facts_[at].storable) {
        fix(at);
      } else {
        for (const int input : vertex.inputs()) wanted[input] = true;
      }
    }
  }

  /// The first vertex from `at` down that is stored or does more than rearrange.
  int source_of(int at) const {
    while (!facts_[at].stored && graph_.is_transparent(at)) at = graph_[at].input[0];
    return at;
  }

  /// As a user of the vertex finds it.
  Cone cone_of(int at) const {
    at = source_of(at);
    if (!is_in_memory(at)) return facts_[at].cone;
    return {.vertices = 1, .reads = static_cast<double>(graph_[at].elements())};
  }

  /// Whether it has so many more elements than it reads that it had better be computed again.
  bool is_expanded(int at, const Cone& cone) const {
    return static_cast<double>(graph_[at].elements()) > 4 * cone.reads;
  }

  /// Stores the source of a vertex. If its only use is through a permutation and then a reshape,
  /// that is stored instead, so that the user reads plain rows.
  void store_beneath(int at) {
    const int source = source_of(at);
    int chosen = none;
    for (; at != source; at = graph_[at].input[0]) {
      if (chosen == none && graph_[at].kind == Kind::reshape && !graph_.keeps_order(at))
        chosen = at;
      if (uses_[graph_[at].input[0]] > 1) chosen = none;
    }
    facts_[chosen == none ? source : chosen].stored = true;
  }

  bool must_be_stored_for(int at, int input) const {
    constexpr double launch = 1e8;  // In instructions.
    const Vertex& user = graph_[at];
    const Cone cone = cone_of(input);
    if (graph_.is_transparent(at) || !facts_[source_of(input)].storable) return false;
    if (facts_[at].is_terms) return cone.has_collective();
    const std::int64_t space = graph_[user.kind == Kind::store ? user.input[0] : at].elements();
    const std::int64_t surplus = space - graph_[input].elements();
    const bool keeps_places = user.kind == Kind::elementwise || user.kind == Kind::broadcast ||
                              (user.kind == Kind::store && user.along == 0);
    if (cone.product != none) return !keeps_places || surplus != 0;
    if (is_expanded(input, cone) || picks_rows(at)) return false;
    if (cone.passes == 0) return static_cast<double>(surplus) * cone.operations > launch;
    if (is_collective(user.kind)) return cone.passes >= most_reductions_in_statement;
    return !keeps_places && user.kind != Kind::gather;
  }

  void look_beneath(int at) {
    const Vertex& vertex = graph_[at];
    Facts& own = facts_[at];
    const Cone first = vertex.arity > 0 ? cone_of(vertex.input[0]) : Cone{};
    for (const int input : vertex.inputs()) {
      if (must_be_stored_for(at, input)) store_beneath(input);
    }
    // A kernel holds one product, and the last is the one that can wait for the others.
    for (const int input : vertex.inputs())
      own.cone.product = std::max(own.cone.product, cone_of(input).product);
    for (const int input : vertex.inputs()) {
      const Cone cone = cone_of(input);
      if (own.cone.product > cone.product && cone.has_collective()) store_beneath(input);
    }
    gather_cones(at);

    // Attention stays in one statement, for the rewrite that gives it one kernel.
    if (first.product != none && (*vertex.op == op::top || *vertex.op == op::max))
      own.cone.scores = source_of(vertex.input[0]);
    if (own.is_terms && first.scores != none && vertex.rank > 3) {
      rejoined_.add(first.scores);
      rejoined_.add(source_of(vertex.input[0]));
    }
    if (vertex.kind == Kind::contract) rejoin_expansion(vertex);
  }

  /// A depthwise convolution keeps the product that feeds it, which may then stay on chip.
  void rejoin_expansion(const Vertex& product) {
    const Vertex& terms = graph_[product.input[0]];
    if (product.along != 0b111 || terms.shape.from_end(0) != 1 || traits(product.type).bytes != 2)
      return;
    int image = terms.input[0];
    while (uses_[image] == 1 && !facts_[image].stored && is_view(image))
      image = graph_[image].input[0];
    if (uses_[image] == 1 && facts_[image].cone.product != none) rejoined_.add(image);
  }

  void gather_cones(int at) {
    const Vertex& vertex = graph_[at];
    Facts& own = facts_[at];
    for (const int input : vertex.inputs()) {
      const Cone cone = cone_of(input);
      own.cone.passes = std::max(own.cone.passes, cone.passes);
      own.cone.scores = std::max(own.cone.scores, cone.scores);
      own.cone.vertices += cone.vertices;
      own.cone.operations += cone.operations;
      own.cone.reads += cone.reads;
      if (is_view(at) && !facts_[input].stored) own.views += facts_[input].views;
    }
    own.cone.vertices += 1;
    own.cone.operations += vertex.kind == Kind::elementwise ? 1 : 0;
    if (vertex.kind == Kind::contract) {
      own.cone.product = at;
    } else if (is_collective(vertex.kind)) {
      ++own.cone.passes;
    }
    if (is_view(at) && ++own.views > most_repeated && own.storable) fix(at);
  }

  /// Its users have all been seen. It joins their statement, is repeated in each, or gets its own.
  void find_owner(int at) {
    const Vertex& vertex = graph_[at];
    Facts& own = facts_[at];
    if (own.storable && !own.stored && !is_view(at)) {
      const bool is_light = own.cone.vertices <= most_repeated && !own.cone.has_collective();
      own.stored = own.owner == several
                       ? !is_light || !is_expanded(at, own.cone)
                       : !is_light && (own.frame == several ||
                                       facts_[own.owner].owned >= most_vertices_in_statement);
    }
    if (own.stored) own.owner = own.frame = at;
    if (own.owner != several) ++facts_[own.owner].owned;
    const bool opens_frame = is_view(at) && !vertex.converts() && vertex.kind != Kind::relabel &&
                             vertex.kind != Kind::broadcast && !picks_rows(at) &&
                             own.frame != several;
    for (int i = 0; i < vertex.arity; ++i) {
      Facts& used = facts_[vertex.input[i]];
      const int frame = i == 0 && opens_frame ? at : own.frame;
      used.owner = used.owner == none || used.owner == own.owner ? own.owner : several;
      used.frame = used.frame == none || used.frame == frame ? frame : several;
    }
  }

  const ValueGraph& graph_;
  List<int> uses_;
  List<Facts> facts_;
  List<int> rejoined_;  // Are left for the planner to store, or not.
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
