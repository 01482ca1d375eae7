// Where the typed functions hand a Symbol of a Sketch over to workload/, which defines all these.
// Elementwise operators and the compositions of rows.hpp are thereby written once for both.
#pragma once

#include <concepts>
#include <type_traits>

#include "clfuse/expr/concepts.hpp"

namespace clfuse {

class Symbol;

/// An expression whose type and rank are known only at run time.
template <class E>
concept Sketched = Expression<E> && std::same_as<std::remove_cvref_t<E>, Symbol>;

namespace detail {

template <class... X>
concept AnySketched = (std::is_same_v<X, Symbol> || ...);

template <Expression X>
Type element_type(const X& x) {
  if constexpr (Sketched<X>) {
    return x.type();
  } else {
    return type_of<element_t<X>>;
  }
}

template <Operable... X>
Symbol apply_in_sketch(const Operator& op, const X&... x);

template <NodeSpec Spec>
Symbol make_node(const Numbers& own, const Symbol& x);

template <const Operator& op, int... axes, class... Keep>
Symbol reduce(const Symbol& x, Keep... keep);

template <class Body, Operable... Others>
Symbol in_full_precision(const Symbol& x, Body body, const Others&... others);

}  // namespace detail
}  // namespace clfuse
