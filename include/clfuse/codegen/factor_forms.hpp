// What a schedule can assume of the values that a hook gives a product.
#pragma once

#include "clfuse/graph/step.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

inline constexpr int most_factors = 5;

struct FactorForm {
  Type type = Type::float32;  ///< Holds each value exactly.
  bool is_verbatim = false;   ///< Each is an element of one input of that type, or padding of zero.
};

constexpr FactorForm form_of(const Graph& graph, const Step& step, int at) {
  const Value& value = step.values[at];
  const Node& node = graph[value.node];
  if (value.role == Role::load) return {value.type, value.input[1] == none};
  if (value.role == Role::choose) {
    const FactorForm inner = form_of(graph, step, value.input[1]);
    if (value.input[2] == none) return inner;
    if (form_of(graph, step, value.input[2]).type == inner.type) return {inner.type};
  } else if (value.role == Role::compute && node.op->rule == Rule::conversion) {
    const FactorForm inner = form_of(graph, step, value.input[0]);
    const bool widens = node.type == Type::int32 && is_byte(inner.type);
    if (inner.type == node.type || widens) return inner;
    if (!(*node.op == op::retype)) return {node.type};
  }
  return {computed_as(value.type)};
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
