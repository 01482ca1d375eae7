// Follows an argument through the views above it, to its layout in the kernel's space.
#pragma once

#include "clfuse/launch/placed.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Adds `stride` times the start of a moving slice to an offset, at each launch.
struct Shift {
  int operand = none;
  std::int64_t stride = 0;
};

struct Trace {
  Layout layout;     ///< Its gather strides end with those of the shifts.
  Layout footprint;  ///< All that it may touch: its layout beneath any pad, gather or moving slice.
  List<Shift> shifts;
  std::int64_t nested_stride = 0;  ///< Along the sum of a nested product.
  bool empty = false;
  bool failed = false;
  int culprit = none;  ///< The view that failed, or the last reshape that left it tangled.
};

inline Layout initial_layout(const ShapedGraph& graph, const Argument& argument) {
  const Node& node = graph.nodes[argument.node];
  if (argument.kind != ArgumentKind::index || node.kind != Kind::pad) {
    return stored_layout(graph, argument.node);
  }
  Layout coordinate;  // in the pad's input
  const Numbers& numbers = graph.numbers[argument.node];
  coordinate.offset = numbers[0];
  coordinate.add({node.axis(), 1, numbers[1], 1});
  return coordinate;
}

[[gnu::cold]] inline Trace trace(const ShapedGraph& graph, Span<Scope> scopes,
                                 const Argument& argument) {
  Trace result;
  Layout& layout = result.layout = initial_layout(graph, argument);
  bool bounded = true;
  const Shape* shape = &graph.shapes[argument.node];
  for (Frame frame = argument.frame;;) {
    if (shape->elements() == 0) {
      result.empty = true;
      layout.offset = 0;
      layout.factors.truncate(0);
    }
    layout.relabel(frame.axes);
    if (bounded) result.footprint = layout;
    if (frame.scope == none) {
      for (const Shift& shift : result.shifts) layout.gather_strides.add(shift.stride);
      return result;
    }

    const Scope& scope = scopes[frame.scope];
    const Node& view = graph.nodes[scope.view];
    const Shape* from = &graph.input_shape(scope.view);
    shape = &graph.shapes[scope.view];
    if (scope.inverse) std::swap(from, shape);
    if (view.kind == Kind::reshape) {
      result.failed = shape->elements() != 0 && !layout.reshape(*from, *shape);
      if (result.failed || layout.is_tangled(*shape)) result.culprit = scope.view;
    } else if (view.kind == Kind::contract) {
      result.failed = !layout.remove_axis(0, *from, result.nested_stride);
      bounded = false;
    } else {
      const Numbers& numbers = graph.numbers[scope.view];
      const bool moves = view.operand != none && graph.operand(scope.view).variable;
      if (moves) result.shifts.add({view.operand, layout.stride_at(view.axis(), 1)});
      result.failed = view.kind == Kind::gather   ? !layout.gather(view.axis(), *from)
                      : view.kind == Kind::window ? !layout.window(view.axis(), *from, numbers)
                                                  : !layout.slice(view.axis(), *from, numbers);
      if (result.failed && result.culprit == none) result.culprit = scope.view;
      bounded &= view.kind == Kind::slice && !moves;
    }
    if (result.failed) return result;
    frame = scope.parent;
  }
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
