// Binds one step to its shapes. Where they break what the plan assumed, amends the choices.
#pragma once

#include "clfuse/launch/trace.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

struct BoundStep {
  KernelCode code;
  Problem problem;
  List<Trace> traces;  ///< For each slot.
  List<int> outputs;   ///< The store or cut node behind each output.
  bool has_work = false;
};

class Binder {
 public:
  Binder(ShapedGraph& graph, const Program& program, Choices& choices, BoundStep& step)
      : graph_(graph), program_(program), choices_(choices), step_(step) {}

  /// Returns false if it amended the choices.
  [[gnu::cold]] bool bind() {
    for (const Assumption& assumption : assumptions()) {
      if (assumption.is_output) step_.outputs.add(assumption.node);
    }
    const int anchor = step_.code.anchor;
    space_ = anchor == none ? graph_.shapes[step_.outputs[0]] : graph_.input_shape(anchor);
    row_axes_ = anchor == none ? 0 : graph_.nodes[anchor].along;
    if (!check_outputs() || !check_collectives()) return false;
    if (!step_.has_work) return true;
    if (!trace_slots() || !split_axes()) return false;
    describe();
    return true;
  }

 private:
  Span<Assumption> assumptions() const { return step_.code.assumptions.of(program_.assumptions); }

  /// Brings a shape into the kernel's space, if it is not broadcast on the way.
  bool into_space(Shape& shape, Frame frame) const {
    for (;; frame = program_.scopes[frame.scope].parent) {
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (frame.axes[axis] == AxisMap::dropped && shape.from_end(axis) != 1) return false;
      }
      if (frame.scope == none) break;
      const int reshape = program_.scopes[frame.scope].view;
      if (relabelled(shape, frame.axes, graph_.nodes[reshape].rank) != graph_.shapes[reshape])
        return false;
      shape = graph_.input_shape(reshape);
    }
    shape = relabelled(shape, frame.axes, space_.rank());
    return true;
  }

  /// Each output must fill the space, or have one element for each row of a reduction.
  bool check_outputs() {
    const int anchor = step_.code.anchor;
    const bool contracts = multiplies(step_.code.pattern);
    const bool reduces = contracts || step_.code.pattern == Pattern::reduce;
    for (const Assumption& output : assumptions()) {
      if (!output.is_output) continue;
      Shape shape = graph_.shapes[output.node];
      const bool mapped = into_space(shape, output.frame);
      per_row_.add(shape != space_);
      const bool fits = mapped && ((shape == space_ && !contracts) ||
                                   (reduces && shape == with_extent(space_, row_axes_, 1)));
      if (per_row_.size() == 1) {
        step_.has_work = shape.elements() != 0;
        if (!fits) return cut(anchor, Cut::other_shape);
      } else if (!fits || step_.has_work != (shape.elements() != 0)) {
        return set_apart(output.node);
      }
    }
    return true;
  }

  bool check_collectives() {
    for (const Assumption& collective : assumptions()) {
      if (collective.is_output) continue;
      Shape shape = graph_.input_shape(collective.node);
      if (into_space(shape, collective.frame) && shape == space_) continue;
      if (step_.outputs.find(collective.node) != none) return set_apart(collective.node);
      // Attention's scores are floats, where the product beneath them would be stored as halves.
      const int anchor = step_.code.anchor;
      const bool is_inner = step_.code.pattern == Pattern::attend && collective.node != anchor;
      return cut(is_inner ? Attention(graph_.nodes, choices_, anchor).score : collective.node,
                 Cut::other_shape);
    }
    return true;
  }

  bool trace_slots() {
    int outputs = 0;
    for (const Argument& argument : step_.code.arguments.of(program_.arguments)) {
      if (!has_layout(argument.kind)) break;
      const int at = step_.traces.add(trace(graph_, program_.scopes, argument));
      const Trace& traced = step_.traces[at];
      Slot slot{.kind = argument.kind,
                .bytes = argument.kind == ArgumentKind::index ? 0 : traits(argument.type).bytes,
                .elements = graph_.shapes[argument.node].elements(),
                .offset = traced.layout.offset,
                .pass = argument.pass,
                .masked = argument.masked,
                .steers = argument.steers,
                .empty = traced.empty,
                .per_row = argument.kind == ArgumentKind::output && per_row_[outputs++]};
      for (const std::int64_t stride : traced.layout.gather_strides) slot.gather_bits |= stride;
      step_.problem.slots.add(slot);
      if (traced.failed) return untangle(at);
      step_.problem.wide |= slot.elements > narrow_limit;
    }
    return true;
  }

  /// Splits each axis wherever some layout changes stride along it, so that every slot has one
  /// stride on each part. The parts must nest.
  bool split_axes() {
    for (int axis = space_.rank() - 1; axis >= 0; --axis) {
      if (space_.from_end(axis) == 0) step_.problem.axes.add(make_axis(axis, 1, 0));
      for (std::int64_t top = space_.from_end(axis); top > 1;) {
        std::int64_t unit = 1;
        for (const Trace& traced : step_.traces) {
          for (const Factor& factor : traced.layout.factors) {
            for (const std::int64_t edge : {factor.unit, factor.unit * factor.extent}) {
              if (factor.axis == axis && edge < top && edge > unit) unit = edge;
            }
          }
        }
        if (top % unit != 0) return untangle(first_tangled());
        step_.problem.axes.add(make_axis(axis, unit, top / unit));
        top = unit;
      }
    }
    return true;
  }

  Axis make_axis(int axis, std::int64_t unit, std::int64_t extent) const {
    Axis result{extent, contains(row_axes_, axis), {}};
    result.is_depth = step_.code.pattern == Pattern::attend && contains(depth_axis, axis);
    for (const Trace& traced : step_.traces)
      result.strides.add(traced.layout.stride_at(axis, unit));
    return result;
  }

  void describe() {
    Problem& problem = step_.problem;
    // Skeletons count on at least one axis outside the row, and one along it if there are rows.
    const List<std::int64_t> no_strides(problem.slots.size());
    if (problem.elements(false) == 1) problem.axes.add({1, false, no_strides});
    if (row_axes_ != 0 && problem.elements(true) == 1) problem.axes.add({1, true, no_strides});

    problem.has_nested = step_.code.nested != none;
    if (problem.has_nested) {
      Axis sum{graph_.input_shape(step_.code.nested).from_end(0), true, {}};
      sum.is_depth = true;
      for (const Trace& traced : step_.traces) sum.strides.add(traced.nested_stride);
      problem.axes.add(sum);
    }

    // Skeletons count rows and columns apart, but a sort keeps up to eight entries for each
    // element.
    const std::int64_t rows = problem.elements(false), columns = problem.elements(true);
    problem.wide |= (step_.code.pattern == Pattern::sort ? 8 * rows * columns
                                                         : std::max(rows, columns)) > narrow_limit;
    for (const Argument& argument : step_.code.arguments.of(program_.arguments)) {
      if (argument.kind != ArgumentKind::limit) continue;
      problem.wide |= graph_.input_shape(argument.node).elements() > narrow_limit;
    }
    for (const Assumption& collective : assumptions()) {
      if (collective.is_output) continue;
      const Node& node = graph_.nodes[collective.node];
      problem.ordered |=
          node.kind == Kind::scan || node.kind == Kind::sort || node.op->rule == Rule::position;
    }
    if (step_.code.pattern == Pattern::sort) problem.wanted = graph_.numbers[step_.code.anchor][0];
    problem.ordered |= step_.code.pattern == Pattern::scatter;
    problem.floating = is_floating(graph_.nodes[step_.outputs[0]].type);
    problem.adds =
        *graph_.nodes[step_.outputs[0]].op == op::add && step_.code.pattern == Pattern::scatter;
    if (step_.code.anchor != none) {
      const Node& anchor = graph_.nodes[step_.code.anchor];
      problem.term_bytes = traits(term_type(anchor)).bytes;
      problem.type = anchor.type;
      problem.is_distance =
          *anchor.op == op::squared_distance || *anchor.op == op::absolute_distance;
    }
    for (int pass = 0; pass < most_factors; ++pass)
      problem.factors[pass] = step_.code.factors[pass];
    problem.partial_words = step_.code.partial_words;
    problem.passes = step_.code.passes;
    problem.kept_bytes = step_.code.kept_bytes;
    problem.operations = step_.code.operations;
  }

  int first_tangled() const {
    int slot = 0;
    while (step_.traces[slot].culprit == none) ++slot;
    return slot;
  }

  /// Stores the input of the offending view, which is then dense. That cannot be done to a target:
  /// its value goes through a temporary instead, then has a kernel to itself, and in the end takes
  /// the views over.
  bool untangle(int slot) {
    const int view = step_.traces[slot].culprit;
    if (const int leaf = graph_.nodes[view].input[0]; graph_.nodes[leaf].kind == Kind::tensor) {
      // A user's buffer has strides of its own, and only a node above it can be stored.
      Node copy = view_node(Kind::broadcast, graph_.nodes[leaf], graph_.nodes[leaf].rank, 0);
      copy.arity = 1;
      copy.input[0] = leaf;
      graph_.insert(view, copy, Shape(graph_.shapes[leaf]));
      graph_.nodes[view + 1].input[0] = view;
      choices_ = Choices(graph_.nodes.size());
      return false;
    }
    if (!graph_.is_view_of_target(view)) return cut(graph_.nodes[view].input[0], Cut::tangled);
    const int store = step_.outputs[slot - step_.problem.first_output()];
    if (choices_.cut[store] == Cut::no) return cut(store, Cut::tangled);
    if (step_.outputs.size() > 1) return set_apart(store);
    if (graph_.move_view_to_value(store)) {
      choices_ = Choices(graph_.nodes.size());
      return false;
    }
    fail({step_.code.pattern == Pattern::scatter ? "scatter" : "assign",
          ": no strides describe the target: it takes part of a reshape of a view of shape ",
          graph_.input_shape(view), " to ", graph_.shapes[view], "; write to a copy instead"});
  }

  bool cut(int node, Cut reason) {
    choices_.cut[node] = reason;
    return false;
  }

  bool set_apart(int node) {
    ++choices_.part[node];
    return false;
  }

  /// The most elements for 32-bit indices, with room for the last group to overshoot.
  static constexpr std::int64_t narrow_limit = (std::int64_t{1} << 31) - (1 << 26);

  ShapedGraph& graph_;
  const Program& program_;
  Choices& choices_;
  BoundStep& step_;
  Shape space_;
  AxisSet row_axes_ = 0;
  List<bool> per_row_;  // For each output.
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
