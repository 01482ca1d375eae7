// The graph of a whole program: the planner's nodes with their shapes, and each value only once.
//
// Nothing in it is ever overwritten. A write to part of a tensor is an *update*: a store, through
// views of a target whose one input is the old value, that stands for the whole new value.
#pragma once

#include <cstdint>

#include "clfuse/core/hash_index.hpp"
#include "clfuse/graph/idle_views.hpp"
#include "clfuse/graph/type_rules.hpp"
#include "clfuse/graph/view_rules.hpp"
#include "clfuse/launch/statement.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

struct Vertex : Node {
  Operand own{};  ///< In place of `operand`.
  Shape shape{};
  int port = none;        ///< Of a tensor that is no constant: what it held before the run.
  bool constant = false;  ///< The same in every run.
  bool pinned = false;    ///< Is to be stored, though it could be fused.

  Span<int> inputs() const { return {input, arity}; }
  std::int64_t elements() const { return shape.elements(); }
  bool converts() const { return kind == Kind::elementwise && op->rule == Rule::conversion; }
};

class ValueGraph {
 public:
  int size() const { return vertices_.size(); }
  Vertex& operator[](int at) { return vertices_[at]; }
  const Vertex& operator[](int at) const { return vertices_[at]; }

  /// Returns the vertex with this value, which is new only if there was none.
  /// @throws Error if the shapes do not fit together.
  int add(const Node& node, Operand own = {}) {
    if (own.is_scalar) own.numbers = {own.numbers[0], 0};  // Equal values are one, being frozen.
    if (node.arity > 0 && !own.variable &&
        is_idle_over_product(vertices_, node, own.numbers, vertices_[node.input[0]].shape))
      return node.input[0];
    const std::uint64_t hash = hash_of(node, own);
    int found = index_.find(hash, [&](int at) { return is_same(vertices_[at], node, own); });
    if (found == none) index_.add(hash, found = add_apart(node, own));
    return found;
  }

  /// Adds a vertex that is shared with no other.
  int add_apart(const Node& node, const Operand& own = {}, int port = none) {
    Vertex vertex{node, own, {}, port};
    const Shape* shapes[max_inputs] = {};
    for (int i = 0; i < node.arity; ++i) shapes[i] = &vertices_[node.input[i]].shape;
    vertex.shape = shape_of(node, shapes, own.numbers);
    if (node.kind == Kind::target || node.kind == Kind::store) {
      const Vertex& old = vertices_[old_value(node)];
      vertex.shape = old.shape;
      vertex.rank = old.rank;
    }
    vertex.constant = is_constant(vertex);
    return vertices_.add(std::move(vertex));
  }

  bool is_constant(const Vertex& vertex) const {
    bool constant = vertex.port == none && !vertex.own.variable;
    for (const int input : vertex.inputs()) constant &= vertices_[input].constant;
    return constant;
  }

  /// What an update, or its target, starts from.
  int old_value(const Node& update) const {
    const Node* node = &update;
    while (node->kind != Kind::target) node = &vertices_[node->input[0]];
    return node->input[0];
  }

  int relabel(int x, int rank, AxisMap map) {
    return add(with_inputs(relabel_node(vertices_[x], rank, map), {x}));
  }
  /// A reshape or a broadcast.
  int with_shape(Kind kind, int x, const Shape& shape) {
    return add(with_inputs(view_node(kind, vertices_[x], shape.rank(), 0), {x}), Operand(shape));
  }
  int slice(int x, int axis, const Numbers& numbers) {
    const Node node = view_node(Kind::slice, vertices_[x], vertices_[x].rank, 1U << axis);
    return add(with_inputs(node, {x}), Operand(numbers));
  }
  int convert(const Operator& op, Type type, int x) { return add(conversion(op, type, x)); }
  Node conversion(const Operator& op, Type type, int x) const {
    return with_inputs(cast_node(op, type, vertices_[x]), {x});
  }
  int target(int old) {
    return add(with_inputs(view_node(Kind::target, vertices_[old], vertices_[old].rank, 0), {old}));
  }

  /// Lays the parts one after another from `offset` along an axis of `extent` elements.
  int place(Span<int> parts, int axis, std::int64_t offset, std::int64_t extent) {
    for (const int part : parts) offset += vertices_[part].shape.from_end(axis);
    int rest = none;
    for (int at = parts.size() - 1; at >= 0; --at) {
      const Node part = vertices_[parts[at]];
      offset -= vertices_[parts[at]].shape.from_end(axis);
      Node node = operator_node(Kind::pad, op::concat,
                                {part, rest == none ? part : Node(vertices_[rest])}, 1U << axis);
      node = rest == none ? with_inputs(node, {parts[at]}) : with_inputs(node, {parts[at], rest});
      rest = add(node, Operand(placement_numbers(offset, extent)));
    }
    return rest;
  }

  /// Whether a vertex has just the elements of its input, so that either may be stored.
  bool is_transparent(int at) const {
    const Vertex& vertex = vertices_[at];
    if (!vertex.converts()) return vertex.kind == Kind::relabel || vertex.kind == Kind::reshape;
    const Type from = vertices_[vertex.input[0]].type;
    return vertex.type == from || vertex.type == computed_as(from);
  }

  /// Whether a vertex is 8-bit integers as int32_t, perhaps less an offset. Matrix units can take
  /// such a factor only if it stays in its 8 bits.
  bool is_widened_bytes(int at) const {
    const Vertex& vertex = vertices_[at];
    if (vertex.type != Type::int32 || vertex.arity == 0) return false;
    const Type from = vertices_[vertex.input[0]].type;
    if (vertex.converts() && is_byte(from)) return true;
    const bool is_offset =
        *vertex.op == op::subtract && vertices_[vertex.input[1]].kind == Kind::scalar;
    return (is_transparent(at) || is_offset) && is_widened_bytes(vertex.input[0]);
  }

  /// Whether the transparent vertices from `top` down leave the elements in their order.
  bool keeps_order(int top) const {
    AxisMap to_top = AxisMap::identity(max_rank);
    for (int at = top;; at = vertices_[at].input[0]) {
      const Vertex& vertex = vertices_[at];
      if (vertex.kind == Kind::relabel) to_top = vertex.relabelling.then(to_top);
      if (vertex.kind != Kind::reshape && is_transparent(at)) continue;
      for (int axis = 0, last = none; axis < vertex.rank; ++axis) {
        if (vertex.shape.from_end(axis) == 1) continue;
        if (to_top[axis] < last) return false;
        last = to_top[axis];
      }
      if (vertex.kind != Kind::reshape) return true;
      to_top = AxisMap::identity(max_rank);
    }
  }

  /// For each vertex, how often `results` and what they need use it. It is dead if never.
  List<int> count_uses(Span<int> results) const {
    List<int> uses(size());
    for (const int result : results) ++uses[result];
    for (int at = size() - 1; at >= 0; --at) {
      for (const int input : vertices_[at].inputs()) uses[input] += uses[at] > 0 ? 1 : 0;
    }
    return uses;
  }

 private:
  static std::uint64_t hash_of(const Node& node, const Operand& own) {
    std::uint64_t hash = mixed(mixed(0, own.storage.get()), own.variable.get());
    for (const int word : {static_cast<int>(node.kind), static_cast<int>(node.type), node.rank})
      hash = mixed(hash, static_cast<std::uint64_t>(word));
    hash = mixed(mixed(hash, node.along), node.relabelling.packed);
    for (const char* letter = node.op->name; *letter != 0; ++letter)
      hash = mixed(hash, static_cast<std::uint64_t>(*letter));
    for (int i = 0; i < node.arity; ++i)
      hash = mixed(hash, static_cast<std::uint64_t>(node.input[i]));
    for (const std::int64_t number : own.numbers)
      hash = mixed(hash, static_cast<std::uint64_t>(number));
    return hash;
  }

  static bool is_same(const Vertex& vertex, const Node& node, const Operand& own) {
    bool same = same_operation(vertex, node) && vertex.operand_type == node.operand_type &&
                vertex.arity == node.arity && vertex.own.storage == own.storage &&
                vertex.own.variable == own.variable && vertex.own.numbers == own.numbers;
    for (int i = 0; same && i < node.arity; ++i) same = vertex.input[i] == node.input[i];
    return same;
  }

  List<Vertex> vertices_;  // Each after its inputs.
  HashIndex index_;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
