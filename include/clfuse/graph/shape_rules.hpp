// The shape of each node, and the errors for shapes that do not fit.
#pragma once

#include <cstdint>

#include "clfuse/graph/node.hpp"

namespace clfuse::detail {

inline bool broadcasts_to(const Shape& from, const Shape& to) {
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (from.from_end(axis) != 1 && from.from_end(axis) != to.from_end(axis)) return false;
  }
  return true;
}

/// Broadcasts on every axis but those of `apart`, which keep the extents of b.
inline Shape broadcast(const char* operation, const Shape& a, const Shape& b, AxisSet apart = 0) {
  Shape result = a.rank() > b.rank() ? a : b;
  for (int axis = 0; axis < result.rank(); ++axis) {
    const std::int64_t first = contains(apart, axis) ? 1 : a.from_end(axis);
    const std::int64_t second = b.from_end(axis);
    if (first != second && first != 1 && second != 1) {
      fail({operation, ": shapes do not broadcast: ", a, " and ", b});
    }
    result.set_from_end(axis, first == 1 ? second : first);
  }
  return checked(operation, result);
}

/// Each extent moves to the axis that it becomes; axes that nothing becomes have extent 1.
inline Shape relabelled(const Shape& shape, AxisMap map, int rank) {
  Shape result = Shape::filled(rank, 1);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (map[axis] != AxisMap::dropped) result.set_from_end(map[axis], shape.from_end(axis));
  }
  return result;
}

/// Makes room for the taps of a window.
inline constexpr AxisMap past_taps{0xf765'4321};

inline Shape with_extent(Shape shape, AxisSet axes, std::int64_t extent) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (contains(axes, axis)) shape.set_from_end(axis, extent);
  }
  return shape;
}

[[gnu::noinline]] inline Shape reduced_shape(const Node& node, const Shape& x) {
  const bool has_identity = node.op->rule != Rule::promoted && node.op->rule != Rule::position;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!has_identity && contains(node.along, axis) && x.from_end(axis) == 0) {
      fail({node.op->name, ": axis ", x.rank() - 1 - axis, " is empty: ", x});
    }
  }
  return with_extent(x, node.along, 1);
}

/// `numbers` are those of the node's operand, if it takes one.
[[gnu::noinline]] inline Shape shape_of(const Node& node, const Shape* const* inputs,
                                        const Numbers& numbers) {
  switch (node.kind) {
    case Kind::scalar: return {};
    case Kind::slice: return with_extent(*inputs[0], node.along, numbers[1]);
    case Kind::pad: return checked("pad", with_extent(*inputs[0], node.along, numbers[1]));
    case Kind::relabel: {
      const Shape result = relabelled(*inputs[0], node.relabelling, node.rank);
      for (int axis = 0; axis < inputs[0]->rank(); ++axis) {
        if (node.relabelling[axis] == AxisMap::dropped && inputs[0]->from_end(axis) != 1) {
          fail({"squeeze: axis ", inputs[0]->rank() - 1 - axis,
                " must have extent 1: ", *inputs[0]});
        }
      }
      return result;
    }
    case Kind::gather: return broadcast("take_along", *inputs[0], *inputs[1], node.along);
    case Kind::elementwise: {
      Shape result = *inputs[0];
      for (int at = 1; at < node.arity; ++at) {
        if (*inputs[at] != result) result = broadcast(node.op->name, result, *inputs[at]);
      }
      return result;
    }
    case Kind::window: {
      Shape result =
          relabelled(with_extent(*inputs[0], node.along, numbers[0]), past_taps, node.rank);
      result.set_from_end(0, numbers[2]);
      return checked("window", result);
    }
    case Kind::contract:
    case Kind::reduce: return reduced_shape(node, *inputs[0]);
    case Kind::sort:
    case Kind::scan: return *inputs[0];
    case Kind::store:
      if (!broadcasts_to(*inputs[1], *inputs[0])) {
        fail({"assign: the value does not broadcast to the target: value ", *inputs[1], ", target ",
              *inputs[0]});
      }
      return *inputs[0];
    default: return numbers;
  }
}

}  // namespace clfuse::detail
