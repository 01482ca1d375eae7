// Reads through tensors of indices.
//
// A negative index counts from the end. One that is still out of range reads 0, and the next wait
// throws once.
#pragma once

#include "clfuse/expr/views.hpp"

namespace clfuse {
namespace detail {

template <bool integers, bool rank_fits>
void check_indices() {
  static_assert(integers, "indices must be integers; use cast<std::int64_t>(indices)");
  static_assert(!integers || rank_fits, "take_along: the indices must have the rank of the input");
}

}  // namespace detail

/// result[i, j] = x[i, indices[i, j]], for axis 1 of a matrix. The other axes broadcast.
template <int axis, Expression X, Expression I>
auto take_along(const X& x, const I& indices) {
  using Along = detail::Axes<rank<X>, axis>;
  Along::check();
  detail::check_indices<detail::is_integer(detail::tree_t<I>::node.type), rank<I> == rank<X>>();
  return detail::make_node<detail::View<detail::Kind::gather, rank<X>, Along::set>>({}, x, indices);
}

/// As NumPy's take: the axes of `indices` replace one axis of x.
template <int axis, Expression X, Expression I>
auto take(const X& x, const I& indices) {
  detail::Axes<rank<X>, axis>::check();
  constexpr int after = detail::from_end(axis, rank<X>);
  if constexpr (rank<X> == 0) {
    return detail::hold(x);
  } else if constexpr (rank<I> == 0) {
    return squeeze<-1 - after>(take<-1 - after>(x, unsqueeze<0>(indices)));
  } else {
    detail::check_rank<rank<X> + rank<I> - 1>();
    constexpr int result = std::min(rank<X> + rank<I> - 1, max_rank);
    constexpr detail::AxisSet placed = detail::all_axes(result - rank<X> + 1) << after;
    constexpr auto spread_x = detail::without_axes(result, placed & (placed - 1)).inverse();
    constexpr auto spread_indices =
        detail::without_axes(result, ~placed & detail::all_axes(result)).inverse();
    return take_along<-1 - after>(detail::relabel<result, spread_x>(x),
                                  detail::relabel<result, spread_indices>(indices));
  }
}

}  // namespace clfuse
