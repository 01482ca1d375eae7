// What the Params of a statement must satisfy at each run.
#pragma once

#include <cstdint>

#include "clfuse/launch/statement.hpp"

namespace clfuse::detail {

class ParamChecks {
 public:
  ParamChecks() = default;

  [[gnu::cold]] ParamChecks(Span<Node> graph, Operands operands) {
    for (const Node& node : graph) {
      if (node.kind == Kind::slice && operands[node.operand]->variable)
        checks_.add({node.operand, node.type, nullptr});
      const Type type = node.kind == Kind::store ? graph[node.input[0]].type : node.operand_type;
      if (!is_integer(type) || !needs_fit(node)) continue;
      for (int i = node.op->rule == Rule::choice ? 1 : 0; i < node.arity; ++i) {
        const Node& input = graph[node.input[i]];
        if (input.kind == Kind::scalar && is_integer(input.type) && input.type != type &&
            operands[input.operand]->variable)
          checks_.add({input.operand, type,
                       node.arity == 1 || node.kind == Kind::store ? "assign" : node.op->name});
      }
    }
  }

  /// @throws Error if a slice has moved off its axis, or an integer does not fit where a plain one
  /// would have to.
  void check(Operands operands) const {
    for (const Check& each : checks_) check(each, *operands[each.operand]);
  }

 private:
  struct Check {
    int operand = none;
    Type type = Type::int64;
    const char* operation = nullptr;  ///< Null for a slice.
  };

  static bool needs_fit(const Node& node) {
    if (node.kind != Kind::elementwise) return node.kind == Kind::pad || node.kind == Kind::store;
    return node.op->rule == Rule::conversion ? *node.op == op::retype
                                             : node.op->rule != Rule::wrapping;
  }

  [[gnu::noinline]] static void check(const Check& what, const Operand& operand) {
    const std::int64_t value = operand.word();
    if (what.operation != nullptr) {
      const bool negative = value < 0 && operand.variable->type != Type::uint64;
      return expect_fit(static_cast<std::uint64_t>(value), negative, what.type, what.operation);
    }
    const std::int64_t count = operand.numbers[1], extent = operand.numbers[4];
    if (value < 0 || value > extent - count) {
      fail({"slice: a Param puts it outside its axis: start ", value, ", length ", count,
            ", extent ", extent});
    }
  }

  List<Check> checks_;
};

}  // namespace clfuse::detail
