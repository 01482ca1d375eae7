// The type of every expression and view.
#pragma once

#include "clfuse/expr/capture.hpp"
#include "clfuse/expr/concepts.hpp"

namespace clfuse {
namespace detail {

template <Expression Target, Operable V>
void assign(Target& target, const V& value);

}  // namespace detail

/// Runs nothing by itself. It shares the storage of its tensors, so it cannot dangle, and it reads
/// them when it is evaluated.
template <detail::AnyTree Tree, bool writable = false>
class Expr : public detail::WithOperands<Tree::operands> {
 public:
  using clfuse_tree = Tree;
  using value_type = detail::HostType<Tree::node.type>;
  static constexpr bool is_writable = writable;

  using detail::WithOperands<Tree::operands>::WithOperands;
  Expr(const Expr&) = default;

  /// Writes elements through a view, even from a view of the same type.
  Expr& operator=(const Expr& value) {
    detail::assign(*this, value);
    return *this;
  }
  template <Operable V>
  Expr& operator=(const V& value) {
    detail::assign(*this, value);
    return *this;
  }

  /// As on `eval(*this)`.
  auto to_vector() const { return eval(*this).to_vector(); }
  value_type item() const { return eval(*this).item(); }
  auto read_async() const { return eval(*this).read_async(); }
};

namespace detail {

/// A node over expressions, with the numbers of its own operand.
template <NodeSpec Spec, bool writable = false, Expression... X>
auto make_node(const Numbers& own, const X&... x) {
  using Result = Tree<Spec, tree_t<X>...>;
  return Expr<Result, writable>(Result::node, {input_of(x)...}, own);
}

/// A node with no inputs.
template <AnyTree Result>
Expr<Result> make_leaf(const Context& context, const Operand& operand, const Shape& shape) {
  context.runtime();  // Throws if the handle is empty.
  return Expr<Result>({Input{&context, &shape, &operand, 1}});
}

/// A plain number as an expression of rank 0.
template <Type type>
Expr<ScalarTree<type>> make_scalar(const char* operation, const Context& context,
                                   const Number& number) {
  Operand operand;
  number.write(operand, type, operation, false);
  return make_leaf<ScalarTree<type>>(context, operand, {});
}

/// The same value, holding a tensor's storage rather than the tensor.
template <Expression X>
auto hold(X&& x) {
  return Expr<tree_t<X>, Writable<X>>({input_of(x)});
}

}  // namespace detail

/// `body(e)`, holding `e` once however often the body uses it. The types, and so the compile time,
/// of nested compositions then grow by sums and not by products.
template <Expression E, class Body>
auto let(const E& e, Body body) {
  constexpr detail::Node node = detail::tree_t<E>::node;
  const detail::Input value = input_of(e);
  const Expr<detail::Bound<Body, node.type, node.rank, node.single>> bound(
      {detail::Input{value.context, value.shape}});
  const Expression auto result = body(bound);
  return Expr<detail::Let<Body, detail::tree_t<E>, detail::tree_t<decltype(result)>>>(
      {value, input_of(result)});
}

}  // namespace clfuse
