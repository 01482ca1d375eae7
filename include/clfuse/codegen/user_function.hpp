// A user's operator as OpenCL C: their scalar code, and a wrapper that applies it to each lane.
#pragma once

#include "clfuse/codegen/text.hpp"
#include "clfuse/graph/node.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

constexpr bool is_users(const Operator& op) { return op.parameters[0] != 0; }

/// Whether the code is statements rather than one expression.
constexpr bool is_statements(const char* code) {
  bool returns = false;
  for (; *code != 0; ++code) {
    int matched = 0;
    while (matched < 6 && code[matched] == "return"[matched]) ++matched;
    returns = returns || matched == 6;
    if (returns && *code == ';') return true;
  }
  return false;
}

/// The wrapper is named user_NAME_VALUE: two operators may have one name.
constexpr void write_user_function(Text& text, const Node& node, int value) {
  const Operator& op = *node.op;
  const Type in = computed_as(node.operand_type);
  const Type out = node.type == Type::boolean ? Type::int32 : computed_as(node.type);
  const bool statements = is_statements(op.on_floating);

  text << "INLINE " << (node.type == Type::boolean ? node.type : out) << " scalar_" << op.name
       << "_" << value << "(";
  for (const char* next = op.parameters; *next != 0;) {
    next = (text << in << " ").write_until(next, ',');
    if (*next == ',') text << ", ", ++next;
  }
  // The code may end in a comment, so nothing follows it on its line.
  text << ") {\n  typedef " << in << " T;\n  " << (statements ? "" : "return ") << op.on_floating
       << (statements ? "\n}\n" : "\n  ;\n}\n");

  text << "INLINE " << out << "N user_" << op.name << "_" << value << "(";
  for (int i = 0; i < node.arity; ++i) text << (i > 0 ? ", " : "") << in << "N x" << i;
  text << ") {\n  " << out << "N result;\n  FOR_LANES LANE(" << out << ", result) = scalar_"
       << op.name << "_" << value << "(";
  for (int i = 0; i < node.arity; ++i)
    text << (i > 0 ? ", " : "") << "LANE(" << in << ", x" << i << ")";
  text << ");\n  return result" << (node.type == Type::boolean ? " != 0" : "") << ";\n}\n";
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
