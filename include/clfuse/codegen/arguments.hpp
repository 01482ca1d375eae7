// The argument layout of a kernel. Its signature and the binding at launch both follow from it.
#pragma once

#include <cstdint>

#include "clfuse/codegen/argument_forms.hpp"
#include "clfuse/graph/step.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse {

/// In the order in which a kernel takes them.
enum class ArgumentKind : std::uint8_t {
  input,   ///< A buffer to read, with an offset and strides.
  output,  ///< A buffer to write, with an offset and strides.
  index,   ///< An offset and strides alone, for a generator or the bounds of a pad.
  scalar,  ///< A value of the expression.
  limit,   ///< The extent that a pad or a gather checks against.
  stride,  ///< What an input or an index multiplies a gather's indices by.
  fault,   ///< A buffer in which a bad index is reported.
};

struct Argument {
  ArgumentKind kind = ArgumentKind::input;
  Type type = Type::float32;

  // Where a launch finds it.
  int node = detail::none;
  detail::Frame frame{};
  int value = detail::none;  ///< In its step.
  int gather = 0;            ///< Of a stride: which of the value's gathers, from the innermost.
  int pass = 0;              ///< That uses it.
  bool masked = false;       ///< Lies beneath a pad or a gather.
  bool steers = false;       ///< Has a say in which element a scatter writes.

  /// Always the leanest: offsets, strides and scalars all travel in the kernel's one struct.
  constexpr ArgumentForm form() const {
    return kind <= ArgumentKind::output || kind == ArgumentKind::fault ? ArgumentForm::pointer
                                                                       : ArgumentForm::scalar;
  }
};

namespace detail {

constexpr bool has_layout(ArgumentKind kind) { return kind <= ArgumentKind::index; }

/// Marks the values from which a scatter's indices are computed.
constexpr List<bool> steering_values(const Step& step) {
  List<bool> steers(step.values.size());
  for (int at = steers.size() - 1; at >= 0 && step.pattern == Pattern::scatter; --at) {
    const Value& value = step.values[at];
    const bool is_store = value.role == Role::store;
    for (int i = is_store ? 1 : 0; (is_store || steers[at]) && i < max_inputs; ++i) {
      if (value.input[i] != none) steers[value.input[i]] = true;
    }
  }
  return steers;
}

/// Appends a step's arguments to `layout`.
constexpr void lay_out_arguments(const Step& step, List<Argument>& layout) {
  List<Argument> found;
  bool checks_indices = false;
  const List<bool> steers = steering_values(step);
  for (int at = 0; at < step.values.size(); ++at) {
    const Value& value = step.values[at];
    if (value.role == Role::compute) continue;
    const auto add = [&](ArgumentKind kind, Type type, int gather = 0) {
      const bool masked = value.role != Role::store && value.input[0] != none;
      found.add({kind, type, value.node, value.frame, at, gather, value.pass, masked, steers[at]});
    };
    switch (value.role) {
      case Role::load: add(ArgumentKind::input, value.type); break;
      case Role::store: add(ArgumentKind::output, value.type); break;
      case Role::scalar: add(ArgumentKind::scalar, computed_as(value.type)); break;
      case Role::counter: add(ArgumentKind::index, Type::index); break;
      case Role::inside: add(ArgumentKind::index, Type::index); [[fallthrough]];
      case Role::position: add(ArgumentKind::limit, Type::index); break;
      default: break;
    }
    for (int i = 1; (value.role <= Role::inside || value.role == Role::store) && i < max_inputs &&
                    value.input[i] != none;
         ++i) {
      add(ArgumentKind::stride, Type::index, i - 1);
    }
    checks_indices |= value.role == Role::position;
  }
  for (int kind = 0; kind < static_cast<int>(ArgumentKind::fault); ++kind) {
    for (const Argument& argument : found) {
      if (static_cast<int>(argument.kind) == kind) layout.add(argument);
    }
  }
  if (checks_indices) layout.add({ArgumentKind::fault, Type::int32});
}

}  // namespace detail
}  // namespace clfuse
CLFUSE_END_COLD
