// Fuses everything beneath some outputs into one step, as far as one kernel can hold it.
#pragma once

#include "clfuse/graph/attention.hpp"
#include "clfuse/graph/frames.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Where it meets a limit it amends the choices, and the planner must start again.
class Fusion {
 public:
  constexpr Fusion(const Graph& graph, Choices& choices, List<Scope>& scopes, int anchor)
      : graph_(graph), choices_(choices), scopes_(scopes), last_visit_(graph.size(), none) {
    step_.anchor = anchor;
    if (anchor != none) step_.pattern = pattern_of(graph[anchor]);
    if (step_.pattern == Pattern::contract) attention_ = Attention(graph, choices, anchor);
    if (attention_.product != none) step_.pattern = Pattern::attend;
  }

  constexpr bool amended() const { return amended_; }

  constexpr void add_output(const Output& output, Frame root) {
    outputs_.add(output);
    step_.assumptions.add({output.node, root, true});
    const int value = output.value == output.node && output.into != output.node
                          ? access(Role::load, output.node, root)  // from its temporary
                          : visit(output.value, root);
    int into = output.into;
    int position = none;
    for (; into != output.node && graph_[into].kind != Kind::target; into = graph_[into].input[0]) {
      if (graph_[into].kind == Kind::gather) {
        step_.pattern = Pattern::scatter;
        position = visit_indices(into, root);
      }
      root = beneath(graph_, scopes_, into, root);
    }
    stores_.add({Role::store, into, root, graph_[into].type, {value, position, none, none}});
    argument_bytes_ += buffer_bytes;
    if (amended_ || argument_bytes_ <= choices_.argument_bytes) return;
    if (outputs_.size() > 1) {
      set_apart();
    } else if (largest_fit_ != none) {
      cut(largest_fit_, Cut::arguments);
    }
  }

  constexpr Step finish() {
    step_.reason = outputs_[0].into == outputs_[0].node ? choices_.cut[outputs_[0].node] : Cut::no;
    for (const Value& store : stores_) step_.values.add(store);
    if (step_.anchor != none) assign_passes();
    return static_cast<Step&&>(step_);
  }

 private:
  // What arguments take at rank 2 with 32-bit indices. A launch that needs more lowers the limit.
  static constexpr int fixed_bytes = 64, buffer_bytes = 20, scalar_bytes = 8;

  static constexpr int most_passes = 32;

  struct Visit {
    Frame frame{};
    int value = none;
    int previous = none;
  };

  constexpr int visit(int at, Frame frame) {
    const Node& node = graph_[at];
    frame.axes = frame.axes.only(node.varying());
    if (frame.scope != none) frame = simplified(graph_, scopes_, node, frame);
    for (int seen = last_visit_[at]; seen != none; seen = visits_[seen].previous) {
      if (visits_[seen].frame == frame) return visits_[seen].value;
    }
    const int bytes_before = argument_bytes_;
    int value = none;
    if (node.kind == Kind::tensor || (choices_.cut[at] != Cut::no && !is_output(at))) {
      value = access(Role::load, at, frame);
    } else if (at == attention_.blanked_values) {
      value = visit(node.input[1], frame);
    } else if (node.kind == Kind::elementwise) {  // inline, to spare the compilers' recursion limit
      Value computed{Role::compute, at, frame, node.type};
      for (int i = 0; i < node.arity; ++i) computed.input[i] = visit(node.input[i], frame);
      value = add(computed);
    } else {
      value = visit_other(at, frame);
    }
    weigh(at, argument_bytes_ - bytes_before);
    last_visit_[at] = visits_.add({frame, value, last_visit_[at]});
    return value;
  }

  constexpr int visit_other(int at, Frame frame) {
    const Node& node = graph_[at];
    switch (node.kind) {
      case Kind::scalar:
        argument_bytes_ += scalar_bytes;
        return add({Role::scalar, at, {}, node.type});
      case Kind::counter: return access(Role::counter, at, frame);
      case Kind::pad: return visit_pad(at, frame);
      case Kind::gather:
        return *node.op == op::pick ? visit_pick(at, frame) : visit_gather(at, frame);
      case Kind::contract: return visit_product(at, frame);
      case Kind::sort:
      case Kind::reduce:
      case Kind::scan: return visit_collective(at, frame);
      default: return visit(node.input[0], beneath(graph_, scopes_, at, frame));
    }
  }

  constexpr int visit_pad(int at, Frame frame) {
    const Node& node = graph_[at];
    const int inside = access(Role::inside, at, frame);
    const Frame inner = beneath(graph_, scopes_, at, frame);
    scopes_[inner.scope].mask = inside;
    const int value = visit(node.input[0], inner);
    const int other = node.arity > 1 ? visit(node.input[1], frame) : none;
    return add({Role::choose, at, frame, node.type, {inside, value, other, none}});
  }

  constexpr int visit_indices(int gather, Frame frame) {
    const int indices = visit(graph_[gather].input[1], frame);
    argument_bytes_ += 2 * scalar_bytes;
    return add({Role::position, gather, frame, Type::index, {mask_of(frame), indices, none, none}});
  }

  constexpr int visit_gather(int at, Frame frame) {
    const Node& node = graph_[at];
    const int position = visit_indices(at, frame);
    const int valid = add({Role::valid, at, frame, Type::boolean, {position, none, none, none}});
    const Frame inner = beneath(graph_, scopes_, at, frame);
    scopes_[inner.scope].mask = valid;
    scopes_[inner.scope].position = position;
    return add(
        {Role::choose, at, frame, node.type, {valid, visit(node.input[0], inner), none, none}});
  }

  constexpr int visit_pick(int at, Frame frame) {
    const int indices = visit(graph_[at].input[1], frame);
    const int position =
        add({Role::pick, at, frame, Type::index, {mask_of(frame), indices, none, none}});
    const int mask =
        mask_of(frame) != none ? mask_of(frame) : add({Role::valid, at, frame, Type::boolean});
    const Frame inner = beneath(graph_, scopes_, at, frame);
    scopes_[inner.scope].mask = mask;
    scopes_[inner.scope].position = position;
    return visit(graph_[at].input[0], inner);
  }

  /// Whether a node is computed from this step's product.
  constexpr bool needs_product(int at) const {
    if (!multiplies(step_.pattern) || at <= step_.anchor) return false;
    List<bool> needs(at + 1);
    needs[step_.anchor] = true;
    for (int user = step_.anchor + 1; user <= at; ++user) {
      for (int i = 0; i < graph_[user].arity; ++i) needs[user] |= needs[graph_[user].input[i]];
    }
    return needs[at];
  }

  /// The node cannot be part of this step. If it needs the step's product, that must be stored
  /// anyway, and then the node may fit.
  constexpr int refuse(int at, Frame frame) {
    if (needs_product(at)) {
      cut(step_.anchor, Cut::other_rows);
    } else if (choices_.cut[at] == Cut::no) {
      cut(at, Cut::other_rows);
    } else {
      set_apart();
    }
    return add({Role::load, at, frame, graph_[at].type});
  }

  /// A kernel holds one product, or the two of attention. The last total is the result.
  constexpr int visit_product(int at, Frame frame) {
    const Node& node = graph_[at];
    if (node.is_nested && may_nest_ && step_.passes == 0) return visit_nested(at, frame);
    if (at == attention_.product && is_scoring_ && frame.scope == none) {
      is_scoring_ = false;
      frame.axes.pair_up(node.along, depth_axis);
    } else if (at == step_.anchor && step_.passes == 0 && shares_rows(node, frame)) {
      frame.axes.pair_up(node.along, node.along);
    } else {
      return refuse(at, frame);
    }
    step_.assumptions.add({at, frame, false});
    const Node& term = graph_[node.input[0]];
    if (at != step_.anchor || attention_.product == none) {
      may_nest_ = at == step_.anchor;
      visit_factor(at, frame, term.input[0], frame);
      may_nest_ = false;
      return visit_factor(at, frame, term.input[1], frame);
    }
    const Frame scores{none, attention_.axes.then(frame.axes)};
    is_scoring_ = true;
    visit_factor(at, frame, attention_.score, scores);
    is_scoring_ = false;
    const int total = visit_factor(at, frame, term.input[1], frame);
    return attention_.limit == none ? total : visit_factor(at, frame, attention_.limit, scores);
  }

  /// Its sum has a scope, and an axis beside those of the space. The second factor takes no mask.
  constexpr int visit_nested(int at, Frame frame) {
    may_nest_ = false;
    step_.nested = at;
    int total = none;
    for (int side = 0; side < 2; ++side) {
      const Frame around = reopened(frame, side == 0);
      const Frame own{scopes_.add({.view = at, .parent = around, .mask = mask_of(around)}),
                      AxisMap::identity(graph_[at].rank)};
      total = visit_factor(at, frame, graph_[graph_[at].input[0]].input[side], own);
    }
    return total;
  }

  /// The same frame for another pass, which needs masks of its own or none.
  constexpr Frame reopened(Frame frame, bool masked) {
    if (frame.scope == none) return frame;
    Scope scope = scopes_[frame.scope];
    scope.parent = reopened(scope.parent, masked);
    const bool is_pad = masked && graph_[scope.view].kind == Kind::pad;
    scope.mask = is_pad ? access(Role::inside, scope.view, scope.parent) : mask_of(scope.parent);
    return {scopes_.add(scope), frame.axes};
  }

  /// Each factor has a pass, and shares no value with another, as the skeleton computes them at
  /// different positions.
  constexpr int visit_factor(int product, Frame frame, int factor, Frame own) {
    const List<int> around = last_visit_;
    for (int& last : last_visit_) last = none;
    const int term = visit(factor, own);
    last_visit_ = around;
    return step_.values.add({Role::total,
                             product,
                             frame,
                             graph_[product].type,
                             {term, none, none, none},
                             ++step_.passes});
  }

  constexpr int visit_collective(int at, Frame frame) {
    const Node& node = graph_[at];
    if (!shares_rows(node, frame) || (node.kind == Kind::sort && at != step_.anchor))
      return refuse(at, frame);
    frame.axes.pair_up(node.along, graph_[step_.anchor].along);
    step_.assumptions.add({at, frame, false});
    const int term = visit(node.input[0], frame);
    const int pass = step_.values[term].pass;
    if (pass >= (node.kind == Kind::scan ? 1 : most_passes)) cut(node.input[0], Cut::other_rows);
    step_.passes = pass < step_.passes ? step_.passes : pass + 1;
    return add({Role::total, at, frame, node.type, {term, none, none, none}});
  }

  constexpr bool shares_rows(const Node& node, Frame frame) const {
    if (step_.anchor == none || frame.scope != none) return false;
    const Node& anchor = graph_[step_.anchor];
    if (node.kind != anchor.kind || node.rank != anchor.rank) return false;
    if (node.kind == Kind::scan || node.kind == Kind::sort) {
      const int axis = frame.axes[node.axis()];
      return axis == anchor.axis() ||
             (axis == AxisMap::dropped && (frame.axes.image() & anchor.along) == 0);
    }
    return count_of(node.along) == count_of(anchor.along) &&
           (frame.axes.image() & anchor.along) == 0;
  }

  /// A value that follows from an offset: it needs the indices of each gather above it.
  constexpr int access(Role role, int at, Frame frame) {
    Value value{role, at, frame, role == Role::inside ? Type::boolean : graph_[at].type};
    value.input[0] = mask_of(frame);
    argument_bytes_ += buffer_bytes;
    int count = 1;
    for (int scope = frame.scope; scope != none; scope = scopes_[scope].parent.scope) {
      if (scopes_[scope].position == none) continue;
      if (count == max_inputs) {
        cut(graph_[scopes_[scope].view].input[0], Cut::arguments);
        break;
      }
      value.input[count++] = scopes_[scope].position;
      argument_bytes_ += scalar_bytes;
    }
    return add(value);
  }

  constexpr int mask_of(Frame frame) const {
    return frame.scope == none ? none : scopes_[frame.scope].mask;
  }

  /// Until assign_passes, `pass` is the first in which the value is available.
  constexpr int add(Value value) {
    for (int i = 0; step_.anchor != none && i < max_inputs; ++i) {
      const int input = value.input[i];
      if (input != none && step_.values[input].pass > value.pass)
        value.pass = step_.values[input].pass;
    }
    if (value.role == Role::total) ++value.pass;
    return step_.values.add(value);
  }

  /// Computes each value in the first pass that needs it, so that few stay in registers.
  constexpr void assign_passes() {
    List<Value>& values = step_.values;
    for (Value& value : values)
      value.pass = value.role == Role::total ? value.pass - 1 : step_.passes;
    for (int at = values.size() - 1; at >= 0; --at) {
      for (const int input : values[at].input) {
        if (input == none || values[input].role == Role::total) continue;
        if (values[at].pass < values[input].pass) values[input].pass = values[at].pass;
      }
    }
    for (const Value& value : values) {
      for (const int input : value.input) {
        if (input != none && values[input].last_pass < value.pass)
          values[input].last_pass = value.pass;
      }
    }
  }

  /// Remembers the largest subtree that would fit a kernel of its own.
  constexpr void weigh(int at, int bytes) {
    if (bytes <= largest_bytes_ || fixed_bytes + bytes + buffer_bytes > choices_.argument_bytes)
      return;
    if (choices_.cut[at] != Cut::no || graph_[at].arity == 0) return;
    largest_bytes_ = bytes;
    largest_fit_ = at;
  }

  constexpr bool is_output(int at) const {
    for (const Output& output : outputs_) {
      if (output.node == at) return true;
    }
    return false;
  }

  constexpr void cut(int at, Cut reason) {
    choices_.cut[at] = reason;
    amended_ = true;
  }

  constexpr void set_apart() {
    ++choices_.part[outputs_.back().node];
    amended_ = true;
  }

  const Graph& graph_;
  Choices& choices_;
  List<Scope>& scopes_;
  Step step_;
  Attention attention_;
  bool is_scoring_ = false;  // Within the score, and before its product.
  bool may_nest_ = false;    // Within the anchor's first factor.
  List<Output> outputs_;
  List<Value> stores_;
  List<Visit> visits_;
  List<int> last_visit_;
  int argument_bytes_ = fixed_bytes;
  int largest_bytes_ = buffer_bytes;
  int largest_fit_ = none;
  bool amended_ = false;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
