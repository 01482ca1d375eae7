// The first generated part of a kernel: lists from which the fixed text declares its operands.
#pragma once

#include "clfuse/codegen/arguments.hpp"
#include "clfuse/codegen/text.hpp"
#include "clfuse/graph/type_rules.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Arguments are named after the value that they serve: in3 is loaded into v3.
constexpr Text& operator<<(Text& text, const Argument& argument) {
  constexpr const char* prefixes[] = {"in", "out", "index", "scalar", "limit", "stride", "fault"};
  text << prefixes[static_cast<int>(argument.kind)];
  if (argument.kind != ArgumentKind::fault) text << argument.value;
  return argument.kind == ArgumentKind::stride ? text << "_" << argument.gather : text;
}

/// Reducers work on numbers, so bool terms become bytes.
constexpr Type term_type(const Node& node) { return stored_as(computed_as(node.operand_type)); }
constexpr Type total_type(const Node& node) { return stored_as(computed_as(node.type)); }

/// The 32-bit words that the fields of a node's reducer take for one row.
constexpr int partial_words(const Node& node) {
  const int per_field = traits(term_type(node)).bytes == 8 ? 2 : 1;
  if (node.op->rule == Rule::position) return per_field + 2;  // The column may be 64 bits wide.
  if (*node.op == op::var) return 4 * per_field;
  return *node.op == op::logsumexp || *node.op == op::sum_exp ? 2 * per_field : per_field;
}

/// Brings in the functions of each type that the step uses.
constexpr void declare_types(Text& text, const Graph& graph, const Step& step) {
  unsigned used = 0;
  for (const Value& value : step.values) {
    used |= 1U << static_cast<int>(stored_as(value.type));
    used |= 1U << static_cast<int>(computed_as(value.type));
    used |= 1U << static_cast<int>(computed_as(graph[value.node].operand_type));
  }
  for (int type = 0; type < static_cast<int>(Type::index); ++type) {
    if ((used >> type & 1U) != 0 && static_cast<Type>(type) != Type::boolean) {
      text << "USE_" << static_cast<Type>(type) << "\n";
    }
  }
}

constexpr void declare_arguments(Text& text, Span<Argument> arguments) {
  constexpr const char* lists[] = {"INPUTS", "OUTPUTS", "INDICES", "SCALARS",
                                   "LIMITS", "STRIDES", "FAULTS"};
  for (const Argument *at = arguments.begin(), *end = arguments.end(); at != end;) {
    const ArgumentKind kind = at->kind;
    text << "#define " << lists[static_cast<int>(kind)] << "(X)";
    for (; at != end && at->kind == kind; ++at)
      text << " X(" << stored_as(at->type) << ", " << *at << ")";
    text << "\n";
  }
}

constexpr void declare_rows(Text& text, const Graph& graph, const Step& step) {
  text << "#define PASSES " << step.passes << "\n#define EACH_PASS(X)";
  for (int pass = 0; pass < step.passes; ++pass) text << " X(" << pass << ")";
  text << "\n#define REDUCTIONS(X)";
  for (int at = 0; at < step.values.size(); ++at) {
    const Value& value = step.values[at];
    if (value.role != Role::total) continue;
    const Node& node = graph[value.node];
    text << " X(" << at << ", " << value.pass << ", " << text_of(node) << ", " << term_type(node)
         << ", " << total_type(node) << ", " << (node.exclusive ? 1 : 0) << ")";
  }
  text << "\n#define KEPT(X)";
  for (int at = 0; at < step.values.size(); ++at) {
    const Value& value = step.values[at];
    if (value.is_kept()) text << " X(" << computed_as(value.type) << ", v" << at << ")";
  }
  text << "\n";
}

/// Lets the skeleton add to the elements of the target, whatever their type.
constexpr void declare_scatter(Text& text, const Graph& graph, const Step& step) {
  const Type type = step.values.back().type;
  text << "#define ADDS " << (*graph[step.assumptions[0].node].op == op::add ? 1 : 0)
       << "\n#define FLOATING " << (is_floating(type) ? 1 : 0) << "\n#define Term "
       << (type == Type::boolean ? Type::int32 : computed_as(type)) << "\n";
  if (type == Type::boolean) {
    text << "#define from_element from_bool\n#define to_element(count) ((count) != 0)\n";
    return;
  }
  for (const char* direction : {"from_", "to_"}) {
    text << "#define " << direction << "element";
    if (stored_as(type) != type) text << " " << direction << type;
    text << "\n";
  }
}

constexpr void write_declarations(Text& text, const Graph& graph, const Step& step,
                                  Span<Argument> arguments) {
  declare_types(text, graph, step);
  declare_arguments(text, arguments);
  if (step.anchor != none) declare_rows(text, graph, step);
  if (step.pattern == Pattern::scatter) declare_scatter(text, graph, step);
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
