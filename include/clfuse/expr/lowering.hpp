// Turns a tree of types into a graph of plain data.
#pragma once

#include <type_traits>

#include "clfuse/expr/tree.hpp"

namespace clfuse::detail {

/// A tree as linked constants, so that one ordinary function can walk any of them.
struct Syntax {
  enum class Form { node, let, bound };
  Form form;
  const Node* node;
  const Syntax* input[max_inputs];
  int lets_between = 0;  ///< Of a bound value: from here to its own let.
};

/// `Names` are those of the lets around the tree, innermost first.
template <AnyTree T, class... Names>
struct Lowered;

template <NodeSpec Spec, AnyTree... In, class... Names>
struct Lowered<Tree<Spec, In...>, Names...> {
  static constexpr Syntax syntax{
      Syntax::Form::node, &Tree<Spec, In...>::node, {&Lowered<In, Names...>::syntax...}};
};

template <class Name, AnyTree Value, AnyTree Body, class... Names>
struct Lowered<Let<Name, Value, Body>, Names...> {
  static constexpr Syntax syntax{
      Syntax::Form::let,
      nullptr,
      {&Lowered<Value, Names...>::syntax, &Lowered<Body, Name, Names...>::syntax}};
};

template <bool in_scope>
constexpr bool check_let_scope() {
  static_assert(in_scope,
                "let: its value exists only inside the expression that the function returns");
  return true;
}

constexpr int first_true(std::initializer_list<bool> flags) {
  int at = 0;
  while (!flags.begin()[at]) ++at;
  return at;
}

template <class Name, Type type, int rank, AxisSet single, class... Names>
struct Lowered<Bound<Name, type, rank, single>, Names...> {
  static constexpr bool in_scope = (std::is_same_v<Name, Names> || ...);
  // Out of scope a tensor stands in, so that the one message is all that the compiler prints.
  static constexpr Syntax syntax{in_scope ? Syntax::Form::bound : Syntax::Form::node,
                                 &Bound<Name, type, rank, single>::node,
                                 {},
                                 first_true({std::is_same_v<Name, Names>..., true})};
  static_assert(check_let_scope<in_scope>());
};

/// Numbers the operands in the order in which expressions hold them: inputs first.
class Lowering {
 public:
  constexpr explicit Lowering(Graph& graph) : graph_(graph) {}

  constexpr int add(const Syntax& syntax, bool is_target = false) {
    if (syntax.form == Syntax::Form::bound) return bound_[bound_.size() - 1 - syntax.lets_between];
    if (syntax.form == Syntax::Form::let) {
      bound_.add(add(*syntax.input[0]));
      const int body = add(*syntax.input[1]);
      bound_.truncate(bound_.size() - 1);
      return body;
    }
    Node node = *syntax.node;
    for (int i = 0; i < node.arity; ++i) {
      node.input[i] = add(*syntax.input[i], i == 0 && (is_target || node.kind == Kind::store));
    }
    if (is_target && node.kind == Kind::tensor) node.kind = Kind::target;
    if (takes_operand(node.kind)) node.operand = operands_++;
    return graph_.add(node);
  }

 private:
  Graph& graph_;
  List<int> bound_;
  int operands_ = 0;
};

}  // namespace clfuse::detail
