// All that a launch needs of a planned statement, in flat tables that can be constants.
#pragma once

#include <string_view>

#include "clfuse/codegen/factor_forms.hpp"
#include "clfuse/codegen/hook.hpp"
#include "clfuse/graph/planner.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// A run of entries in one of a program's tables.
struct Range {
  int begin = 0;
  int end = 0;

  template <Item T>
  constexpr Span<T> of(Span<T> table) const {
    return {table.begin() + begin, end - begin};
  }
  constexpr std::string_view of(const char* text) const { return {text + begin, text + end}; }
};

/// One step, generated.
struct KernelCode {
  Pattern pattern = Pattern::map;
  int anchor = none;
  int nested = none;
  int passes = 0;
  int kept_bytes = 0;     ///< What each element of a row carries from pass to pass.
  int partial_words = 0;  ///< The most that the reductions of one pass carry for a row.
  int operations = 0;     ///< On each element.
  Cut reason = Cut::no;
  FactorForm factors[most_factors] = {};  ///< Of a product, by pass.
  Range arguments{}, assumptions{}, declarations{}, hook{};
};

struct Program {
  Span<KernelCode> kernels;
  Span<Argument> arguments;
  Span<Assumption> assumptions;
  Span<Scope> scopes;
  const char* text = nullptr;
};

/// The tables of a program while they grow. The text is the caller's.
struct ProgramTables {
  List<KernelCode> kernels;
  List<Argument> arguments;
  List<Assumption> assumptions;
  List<Scope> scopes;
};

/// Plans a graph and generates its kernels. The C++ compiler and the launcher both call this.
constexpr ProgramTables generate(const Graph& graph, Choices& choices, Text& text) {
  Plan plan = Planner(graph, choices).plan();
  ProgramTables tables;
  tables.scopes = static_cast<List<Scope>&&>(plan.scopes);
  for (const Step& step : plan.steps) {
    KernelCode kernel{.pattern = step.pattern,
                      .anchor = step.anchor,
                      .nested = step.nested,
                      .passes = step.passes,
                      .reason = step.reason};
    for (const Value& value : step.values) {
      if (value.role == Role::compute) ++kernel.operations;
      if (value.role == Role::total && multiplies(step.pattern))
        kernel.factors[value.pass] = form_of(graph, step, value.input[0]);
    }
    for (int pass = 0; pass < step.passes; ++pass) {
      int words = 0;
      int bytes = 0;
      for (const Value& value : step.values) {
        if (value.role == Role::total && value.pass == pass)
          words += partial_words(graph[value.node]);
        if (value.is_kept() && value.pass <= pass && pass < value.last_pass)
          bytes += traits(value.type).bytes == 8 ? 8 : 4;
      }
      if (words > kernel.partial_words) kernel.partial_words = words;
      if (bytes > kernel.kept_bytes) kernel.kept_bytes = bytes;
    }
    kernel.assumptions.begin = tables.assumptions.size();
    for (const Assumption& assumption : step.assumptions) tables.assumptions.add(assumption);
    kernel.assumptions.end = tables.assumptions.size();
    kernel.arguments.begin = tables.arguments.size();
    lay_out_arguments(step, tables.arguments);
    kernel.arguments.end = tables.arguments.size();

    kernel.declarations.begin = text.size();
    write_declarations(text, graph, step,
                       {tables.arguments.begin() + kernel.arguments.begin,
                        kernel.arguments.end - kernel.arguments.begin});
    kernel.hook.begin = kernel.declarations.end = text.size();
    HookWriter(text, graph, step).write();
    kernel.hook.end = text.size();
    tables.kernels.add(kernel);
  }
  return tables;
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
