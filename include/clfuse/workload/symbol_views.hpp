// Views and indexing of Symbols. They take as arguments what the typed ones take in angle brackets.
#pragma once

#include <concepts>
#include <cstdint>
#include <iterator>
#include <utility>

#include "clfuse/workload/sketch.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse {

/// Up to 8 axes or extents: a braced list, a single integer, or a range of them.
struct Integers : Shape {
  Integers() = default;
  Integers(std::initializer_list<Integer> list) : Shape(list) {}
  Integers(std::integral auto one) : Shape{one} {}
  template <SizedRange R>
  Integers(const R& range) {
    if (std::size(range) > max_rank)
      detail::fail({"shape: at most 8 axes: got ", std::size(range)});
    int axis = static_cast<int>(std::size(range));
    Shape::operator=(Shape::filled(axis, 0));
    for (const auto& number : range) set_from_end(--axis, Integer(number));
  }
};

namespace detail {

inline int checked_rank(const char* operation, int rank) {
  if (rank > max_rank) fail({operation, ": a tensor has at most 8 axes: this would have ", rank});
  return rank;
}

/// An axis as users name it, counted from the end instead.
inline int checked_axis(const char* operation, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) fail({operation, ": no axis ", axis, " at rank ", rank});
  return from_end(static_cast<int>(axis), rank);
}

inline AxisSet checked_axes(const char* operation, const Shape& axes, int rank) {
  AxisSet set = 0;
  for (const std::int64_t axis : axes) set |= 1U << checked_axis(operation, axis, rank);
  if (count_of(set) != axes.rank()) fail({operation, ": an axis is named twice: ", axes});
  return set;
}

inline Symbol relabel(const Symbol& x, int rank, AxisMap map) {
  return x.beside(x.draft().graph.relabel(x.id(), rank, map));
}

/// Gives x axes of extent 1, which are `added` among the `rank` of the result.
inline Symbol spread(const Symbol& x, int rank, AxisSet added) {
  return relabel(x, rank, without_axes(rank, added).inverse());
}

inline Symbol with_shape(Kind kind, const Symbol& x, const Shape& shape) {
  return x.beside(x.draft().graph.with_shape(kind, x.id(), shape));
}

inline Node gather_node(const char* operation, const Symbol& x, Integer axis,
                        const Symbol& indices) {
  if (!is_integer(indices.type()) || indices.rank() != x.rank()) {
    fail({operation, ": the indices must be integers of the input's rank: input ", x.shape(),
          ", indices ", indices.info().text()});
  }
  const AxisSet along = 1U << checked_axis(operation, axis, x.rank());
  broadcast(operation, x.shape(), indices.shape(), along);
  return view_node(Kind::gather, x.node(), x.rank(), along);
}

inline Symbol scatter(const Operator& op, const Symbol& x, Integer axis, Symbol indices,
                      const Symbol& source) {
  const AxisSet along = 1U << checked_axis("scatter", axis, x.rank());
  if (indices.rank() == 1) indices = spread(indices, x.rank(), all_axes(x.rank()) & ~along);
  const Symbol target = x.beside(x.draft().graph.target(x.id()));
  // The copy gives the planner a node to store if the indices lie in the target itself.
  const Symbol places = add_node(gather_node("scatter", x, axis, indices), {},
                                 {target, convert(op::cast, indices.type(), indices)});
  if (source.rank() > x.rank() || !assignable(x.type(), source.type()) ||
      !broadcasts_to(source.shape(), places.shape())) {
    fail({"scatter: the source does not fit the target and the indices: source ",
          source.info().text(), ", target ", x.info().text(), ", indices ", indices.shape()});
  }
  Node store = view_node(Kind::store, x.node(), x.rank(), along);
  store.op = &op;
  return add_node(store, {}, {places, source});
}

/// A concatenation as a write of each part to its own slice. Fused, every element would try every
/// part, in a kernel that takes long to build.
inline Symbol written_in_turn(const Symbol& joined, Span<int> parts, int axis) {
  ValueGraph& graph = joined.draft().graph;
  const int zero = add_scalar(joined.draft(), "concat", joined.type(), Number(0));
  int whole = graph.with_shape(Kind::broadcast, zero, joined.shape());
  const Node store = view_node(Kind::store, joined.node(), joined.rank(), 0);
  std::int64_t start = 0;
  for (const int part : parts) {
    const std::int64_t count = graph[part].shape.from_end(axis);
    if (count == 0) continue;
    const int place = graph.slice(graph.target(whole), axis, {start, count, 1});
    whole = graph.add(with_inputs(store, {place, part}));
    start += count;
  }
  return joined.beside(whole);
}

}  // namespace detail

inline Symbol cast(const Symbol& x, Type type) {
  return detail::convert(detail::op::cast, type, x);
}
inline Symbol saturate_cast(const Symbol& x, Type type) {
  return detail::convert(detail::op::saturate_cast, type, x);
}

inline Symbol permute(const Symbol& x, const Integers& axes) {
  int to = x.rank();
  if (detail::checked_axes("permute", axes, to) != detail::all_axes(to))
    detail::fail({"permute: name as many axes as the input has: ", axes, " for ", x.shape()});
  detail::AxisMap map;
  for (const std::int64_t axis : axes)
    map.set(detail::checked_axis("permute", axis, x.rank()), --to);
  return detail::relabel(x, x.rank(), map);
}

template <Sketched V>
Symbol transpose(V&& x) {
  if (x.rank() < 2) detail::fail({"transpose: the input needs at least two axes: ", x.shape()});
  return detail::relabel(x, x.rank(),
                         detail::AxisMap{0x7654'3201}.only(detail::all_axes(x.rank())));
}

inline Symbol squeeze(const Symbol& x, const Integers& axes) {
  const detail::AxisSet gone = detail::checked_axes("squeeze", axes, x.rank());
  return detail::relabel(x, x.rank() - axes.rank(), detail::without_axes(x.rank(), gone));
}

/// `axes` are those of the result.
inline Symbol unsqueeze(const Symbol& x, const Integers& axes) {
  const int rank = detail::checked_rank("unsqueeze", x.rank() + axes.rank());
  return detail::spread(x, rank, detail::checked_axes("unsqueeze", axes, rank));
}

inline Symbol reshape(const Symbol& x, const Integers& extents) {
  return detail::with_shape(detail::Kind::reshape, x, detail::reshape_numbers(x.shape(), extents));
}
/// By value, so that it wins over the typed one however x is passed.
template <std::integral... I>
Symbol reshape(Symbol x, I... extents) {  // NOLINT(performance-unnecessary-value-param)
  return reshape(x, Integers{Integer(extents)...});
}

inline Symbol broadcast_to(const Symbol& x, const Integers& extents) {
  if (extents.rank() < x.rank())
    detail::fail({"broadcast_to: the result cannot have fewer axes: ", x.shape(), " to ", extents});
  return detail::with_shape(detail::Kind::broadcast, x,
                            detail::broadcast_numbers(x.shape(), extents));
}
template <std::integral... I>
Symbol broadcast_to(const Symbol& x, I... extents) {
  return broadcast_to(x, Integers{Integer(extents)...});
}

inline Symbol slice(const Symbol& x, Integer axis, Integer begin, Integer end, Integer step = 1) {
  const int along = detail::checked_axis("slice", axis, x.rank());
  return x.beside(x.draft().graph.slice(
      x.id(), along, detail::slice_numbers(x.shape().from_end(along), begin, end, step)));
}

inline Symbol flip(const Symbol& x, Integer axis) {
  detail::checked_axis("flip", axis, x.rank());
  return slice(x, axis, -1, -1 - x.shape()[axis], -1);
}

template <Scalar V = int>
Symbol pad(const Symbol& x, Integer axis, Integer before, Integer after, V value = 0) {
  const int along = detail::checked_axis("pad", axis, x.rank());
  if (!detail::is_floating(x.type()) && !std::integral<V>)
    detail::fail({"pad: an integer or bool input needs an integer value"});
  const Symbol fill =
      x.beside(detail::add_scalar(x.draft(), "pad", x.type(), detail::Number(value)));
  return detail::add_node(detail::operator_node(detail::Kind::pad, detail::op::pad,
                                                {x.node(), fill.node()}, 1U << along),
                          detail::pad_numbers(x.shape().from_end(along), before, after), {x, fill});
}

/// `parts` are a braced list or a range of Symbols.
template <SizedRange R = std::initializer_list<Symbol>>
Symbol concat(const R& parts, Integer axis) {
  if (std::size(parts) == 0) detail::fail({"concat: there are no inputs"});
  const Symbol& first = *std::begin(parts);
  const int along = detail::checked_axis("concat", axis, first.rank());
  Shape shape = detail::with_extent(first.shape(), 1U << along, 0);
  detail::List<int> ids;
  for (const Symbol& part : parts) {
    if (part.rank() != first.rank())
      detail::fail({"concat: the ranks differ: ", first.shape(), " and ", part.shape()});
    shape = detail::concatenated_shape({shape, part.shape()}, along);
    ids.add(part.id_in(first.draft()));
  }
  Symbol joined = first.beside(first.draft().graph.place(ids, along, 0, shape.from_end(along)));
  for (const Symbol& part : parts) detail::check_operands(joined.node(), {part.node()});
  constexpr int most_fused = 16;
  return ids.size() > most_fused ? detail::written_in_turn(joined, ids, along) : joined;
}

inline Symbol roll(const Symbol& x, Integer axis, Integer shift) {
  const int along = detail::checked_axis("roll", axis, x.rank());
  const std::int64_t extent = x.shape().from_end(along);
  const std::int64_t offset = extent == 0 ? 0 : (shift % extent + extent) % extent;
  const int twice[] = {x.id(), x.id()};
  return x.beside(x.draft().graph.place(twice, along, offset - extent, extent));
}

inline Symbol take_along(const Symbol& x, Integer axis, const Symbol& indices) {
  return detail::add_node(detail::gather_node("take_along", x, axis, indices), {}, {x, indices});
}

inline Symbol take(const Symbol& x, Integer axis, const Symbol& indices) {
  const int after = detail::checked_axis("take", axis, x.rank());
  if (indices.rank() == 0) return squeeze(take(x, axis, unsqueeze(indices, 0)), axis.value);
  const int rank = detail::checked_rank("take", x.rank() + indices.rank() - 1);
  const detail::AxisSet placed = detail::all_axes(indices.rank()) << after;
  return take_along(detail::spread(x, rank, placed & (placed - 1)), -1 - after,
                    detail::spread(indices, rank, ~placed & detail::all_axes(rank)));
}

/// These two return x with the source written into it, or added to it.
inline Symbol scatter(const Symbol& x, Integer axis, const Symbol& indices, const Symbol& source) {
  return detail::scatter(detail::op::none, x, axis, indices, source);
}
inline Symbol scatter_add(const Symbol& x, Integer axis, const Symbol& indices,
                          const Symbol& source) {
  return detail::scatter(detail::op::add, x, axis, indices, source);
}

struct TopSymbols {
  Symbol values, indices;
};

inline TopSymbols topk(const Symbol& x, Integer axis, Integer count) {
  const detail::AxisSet along = 1U << detail::checked_axis("topk", axis, x.rank());
  detail::check_topk(x.shape(), x.shape()[axis], count);
  const detail::Node sort =
      detail::operator_node(detail::Kind::sort, detail::op::topk, {x.node()}, along);
  const Symbol indices = slice(detail::add_node(sort, {count}, {x}), axis, 0, count);
  return {take_along(x, axis, indices), indices};
}

}  // namespace clfuse
CLFUSE_END_COLD
