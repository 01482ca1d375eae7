// Makes nodes: their element types, by PyTorch's promotion, and their ranks.
#pragma once

#include <initializer_list>

#include "clfuse/graph/node.hpp"

namespace clfuse::detail {

/// The smallest type that holds both. No type holds uint64_t and a signed one: see has_no_home.
constexpr Type promote(Type a, Type b) {
  const TypeTraits& first = traits(a);
  const TypeTraits& second = traits(b);
  if (a == b) return a;
  if (first.category != second.category) return first.category > second.category ? a : b;
  if (is_floating(a) && first.bytes == second.bytes) return Type::float32;
  if (first.is_signed == second.is_signed) return first.bytes > second.bytes ? a : b;
  const int signed_bytes = first.is_signed ? first.bytes : second.bytes;
  const int unsigned_bytes = first.is_signed ? second.bytes : first.bytes;
  if (signed_bytes > unsigned_bytes) return integer_type(signed_bytes, true);
  return unsigned_bytes == 8 ? Type::uint64 : integer_type(2 * unsigned_bytes, true);
}

/// Promotes within three tiers: tensors with axes, tensors of rank 0, plain scalars. A lower tier
/// counts only where it is of a higher category.
constexpr Type promote(const Node* first, const Node* last) {
  Type tiers[] = {Type::boolean, Type::boolean, Type::boolean};
  for (const Node* node = first; node != last; ++node) {
    if (node->kind != Kind::scalar) {
      Type& tier = tiers[node->rank > 0 ? 0 : 1];
      tier = promote(tier, node->type);
    } else if (node->type != Type::boolean) {
      tiers[2] = promote(tiers[2], is_floating(node->type) ? Type::float32 : Type::int64);
    }
  }
  Type result = Type::boolean;
  for (const Type tier : tiers) {
    if (traits(tier).category > traits(result).category) result = tier;
  }
  return result;
}

/// Integers compare by value, so that a uint8_t is always less than 300.
constexpr Type compared_as(Type promoted, std::initializer_list<Node> inputs) {
  if (is_floating(promoted)) return promoted;
  Type result = Type::boolean;
  for (const Node& input : inputs) {
    if (input.kind != Kind::scalar) result = promote(result, input.type);
  }
  for (const Node& input : inputs) {
    if (input.kind != Kind::scalar || traits(result).bytes == 8) continue;
    result = traits(input.type).bytes == 8 ? Type::int64 : promote(result, input.type);
  }
  return result == Type::boolean ? Type::uint8 : result;
}

constexpr const char* text_of(const Node& node) {
  if (is_floating(node.operand_type)) return node.op->on_floating;
  return is_integer(node.operand_type) ? node.op->on_integer : node.op->on_bool;
}

/// The type that input `at` is converted to.
constexpr Type input_type(const Node& node, int at) {
  return node.op->rule == Rule::choice && at == 0 ? Type::boolean : node.operand_type;
}

/// Whether a signed tensor would be read as uint64_t, which loses its negative values.
constexpr bool has_no_home(const Node& node, std::initializer_list<Node> inputs) {
  if (node.operand_type != Type::uint64) return false;
  for (const Node* input = inputs.begin() + (node.op->rule == Rule::choice ? 1 : 0);
       input != inputs.end(); ++input) {
    if (input->kind != Kind::scalar && traits(input->type).is_signed) return true;
  }
  return false;
}

/// A node of any kind that applies an operator: elementwise, pad, reduce or scan.
constexpr Node operator_node(Kind kind, const Operator& op, std::initializer_list<Node> inputs,
                             AxisSet along = 0) {
  Type type = promote(inputs.begin() + (op.rule == Rule::choice ? 1 : 0), inputs.end());
  switch (op.rule) {
    case Rule::floating:
    case Rule::floating_test: type = is_floating(type) ? type : Type::float32; break;
    case Rule::comparison: type = compared_as(type, inputs); break;
    case Rule::logical: type = Type::boolean; break;
    case Rule::summing:
      type = is_floating(type) || type == Type::uint64 ? type : Type::int64;
      break;
    default: break;
  }
  Node node{.kind = kind, .type = type, .op = &op, .along = along};
  if (op.rule == Rule::comparison || op.rule == Rule::floating_test) node.type = Type::boolean;
  if (op.rule == Rule::position) node.type = Type::int64;

  AxisSet varying = 0;
  for (const Node& input : inputs) {
    if (input.rank > node.rank) node.rank = input.rank;
    varying |= input.varying();
  }
  if (kind == Kind::reduce || kind == Kind::contract) varying &= ~along;
  if (kind == Kind::pad) varying |= along;
  node.single = all_axes(node.rank) & ~varying;
  return node;
}

constexpr Node cast_node(const Operator& op, Type type, const Node& x) {
  return {.kind = Kind::elementwise, .type = type, .rank = x.rank, .op = &op, .single = x.single};
}

/// A broadcast, reshape, slice or gather of x.
constexpr Node view_node(Kind kind, const Node& x, int rank, AxisSet along) {
  return {.kind = kind, .type = x.type, .rank = rank, .along = along};
}

constexpr Node relabel_node(const Node& x, int rank, AxisMap relabelling) {
  return {.kind = Kind::relabel,
          .type = x.type,
          .rank = rank,
          .relabelling = relabelling,
          .single = all_axes(rank) & ~relabelling.image(x.varying())};
}

/// Removes the axes of `gone` from `rank` axes. Its inverse inserts them.
constexpr AxisMap without_axes(int rank, AxisSet gone) {
  AxisMap map;
  map.pair_up(all_axes(rank) & ~gone, all_axes(rank - count_of(gone)));
  return map;
}

/// Whether an assignment may convert without a cast: never down to a lower category.
constexpr bool assignable(Type target, Type value) {
  return traits(target).category >= traits(value).category;
}

}  // namespace clfuse::detail
