// Matrix products. Any expression or view fuses before them and after them.
#pragma once

#include "clfuse/expr/math.hpp"
#include "clfuse/expr/reductions.hpp"

namespace clfuse {
namespace detail {

template <bool has_axes, bool numeric>
void check_factors() {
  static_assert(has_axes, "matmul: the inputs need from 1 to 7 axes");
  static_assert(numeric, "matmul and convolutions do not take bool; use cast<T>(x)");
}

/// Two 8-bit operands give 32 bits, even of mixed signs, which would otherwise promote to 16.
constexpr Type product_type(Type a, Type b) {
  return traits(a).bytes == 1 && traits(b).bytes == 1 ? Type::int32 : promote(a, b);
}

/// A factor of a product of `type`. Half products round their factors.
template <Type type, Expression X>
auto as_factor(const X& x) {
  if constexpr (computed_as(type) != type || sizeof(element_t<X>) == 1) {
    return cast<HostType<type>>(x);
  } else {
    return hold(x);
  }
}

/// The sum of a * b over the last `count` axes, which it removes.
template <int count, Expression A, Expression B>
auto contract(const A& a, const B& b) {
  constexpr Type lhs = tree_t<A>::node.type, rhs = tree_t<B>::node.type;
  constexpr Type type = product_type(lhs, rhs);
  check_factors<true, promote(lhs, rhs) != Type::boolean>();
  const auto terms = detail::apply<op::multiply>(as_factor<type>(a), as_factor<type>(b));
  constexpr int axes = rank<decltype(terms)>;
  return relabel<axes - count, without_axes(axes, all_axes(count))>(
      make_node<Apply<op::matmul, Kind::contract, all_axes(count)>>({}, terms));
}

inline void check_matmul(const Shape& a, const Shape& b) {
  if (a.from_end(0) != b.from_end(b.rank() > 1 ? 1 : 0))
    fail({"matmul: inner extents differ: lhs ", a, ", rhs ", b});
  for (int axis = 2; axis < a.rank(); ++axis) {
    if (a.from_end(axis) != b.from_end(axis) && a.from_end(axis) != 1 && b.from_end(axis) != 1) {
      fail({"matmul: batch axes do not broadcast: lhs ", a, ", rhs ", b});
    }
  }
}

}  // namespace detail

/// As NumPy's: the last two axes multiply and the others broadcast, and a vector gains an axis for
/// the product and loses it again. half and bfloat16 sum in float, and 8-bit integers give int32_t.
template <Expression A, Expression B>
auto matmul(const A& a, const B& b) {
  constexpr bool has_axes =
      std::min(rank<A>, rank<B>) >= 1 && std::max(rank<A>, rank<B>) < max_rank;
  detail::check_factors<has_axes, true>();
  detail::common_context("matmul", {input_of(a), input_of(b)});
  detail::check_matmul(a.shape(), b.shape());
  if constexpr (!has_axes) {
    return detail::hold(a);
  } else if constexpr (rank<B> == 1) {
    return detail::contract<1>(a, b);
  } else if constexpr (rank<A> == 1) {
    return detail::contract<1>(a, transpose(b));
  } else {
    return detail::contract<1>(unsqueeze<-2>(a), unsqueeze<-3>(transpose(b)));
  }
}

}  // namespace clfuse
