// What generic code can ask of tensors and expressions.
#pragma once

#include <type_traits>

#include "clfuse/expr/number.hpp"
#include "clfuse/expr/tree.hpp"

namespace clfuse {

/// A Tensor, a view, or anything computed from them.
template <class E>
concept Expression = requires {
  typename std::remove_cvref_t<E>::clfuse_tree;
};

/// What an elementwise operator takes.
template <class T>
concept Operable = Expression<T> || Scalar<T>;

/// A value that, with `Others`, makes at least one expression. Plain numbers are left to C++.
template <class T, class... Others>
concept Beside = Operable<T> &&(Expression<T> || ... || Expression<Others>);

template <Expression E>
using element_t = typename std::remove_cvref_t<E>::value_type;

namespace detail {

template <Operable T>
struct TreeOf {
  using type = ScalarTree<type_of<T>>;
};

template <Operable E>
requires Expression<E>
struct TreeOf<E> {
  using type = typename E::clfuse_tree;
};

template <Operable T>
using tree_t = typename TreeOf<std::remove_cvref_t<T>>::type;

/// A tensor or a writable view, and not const.
template <class E>
concept Writable = Expression<E> && std::remove_cvref_t<E>::is_writable &&
    !std::is_const_v<std::remove_reference_t<E>>;

}  // namespace detail

template <Expression E>
inline constexpr int rank = detail::tree_t<E>::node.rank;

}  // namespace clfuse
