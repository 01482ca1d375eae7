// The types that encode a graph. They are empty: an expression keeps its operands in one flat
// array.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "clfuse/graph/type_rules.hpp"

namespace clfuse::detail {

using Inputs = std::initializer_list<Node>;

/// Makes a node from the nodes of its inputs.
template <class S>
concept NodeSpec = requires(Inputs inputs) {
  { S::make(inputs) } -> std::same_as<Node>;
};

template <class T>
concept AnyTree = requires {
  T::operands;
};

constexpr Node with_arity(Node node, int arity) {
  node.arity = arity;
  return node;
}

template <NodeSpec Spec, AnyTree... In>
struct Tree {
  static constexpr Node node = with_arity(Spec::make({In::node...}), sizeof...(In));
  static constexpr int operands = (In::operands + ... + (takes_operand(node.kind) ? 1 : 0));
  static constexpr int nodes = (In::nodes + ... + 1);
};

template <Kind kind, Type type, int rank>
struct Leaf {
  static constexpr Node make(Inputs) { return {.kind = kind, .type = type, .rank = rank}; }
};

template <const Operator& op, Kind kind = Kind::elementwise, AxisSet along = 0>
struct Apply {
  static constexpr Node make(Inputs in) { return operator_node(kind, op, in, along); }
};

template <const Operator& op, Type type>
struct Convert {
  static constexpr Node make(Inputs in) { return cast_node(op, type, *in.begin()); }
};

template <Kind kind, int rank, AxisSet along = 0>
struct View {
  static constexpr Node make(Inputs in) { return view_node(kind, *in.begin(), rank, along); }
};

template <int rank, std::uint32_t relabelling>
struct Relabel {
  static constexpr Node make(Inputs in) { return relabel_node(*in.begin(), rank, {relabelling}); }
};

struct Store {
  static constexpr Node make(Inputs in) {
    return view_node(Kind::store, *in.begin(), in.begin()->rank, 0);
  }
};

template <Type type, int rank>
using TensorTree = Tree<Leaf<Kind::tensor, type, rank>>;

template <Type type>
using ScalarTree = Tree<Leaf<Kind::scalar, type, 0>>;

/// `Body`, in which each Bound with this name stands for `Value`.
template <class Name, AnyTree Value, AnyTree Body>
struct Let {
  static constexpr Node node = Body::node;
  static constexpr int operands = Value::operands + Body::operands;
  static constexpr int nodes = Value::nodes + Body::nodes;
};

template <class Name, Type type, int rank, AxisSet single>
struct Bound {
  static constexpr Node node{.type = type, .rank = rank, .single = single};
  static constexpr int operands = 0;
  static constexpr int nodes = 0;
};

}  // namespace clfuse::detail
