// A statement as a launch receives it: what the C++ compiler made of its type, and its operands.
#pragma once

#include <cstdint>
#include <memory>

#include "clfuse/codegen/program.hpp"
#include "clfuse/kernels/schedule.hpp"
#include "clfuse/runtime/storage.hpp"

namespace clfuse::detail {

/// What a type does not say about one node.
struct Operand {
  std::shared_ptr<Storage> storage;  ///< Of a tensor.
  Numbers numbers;
  bool is_scalar = false;

  // Out of line: every operator of every expression would otherwise compile its own copy.
  Operand() = default;
  explicit Operand(const Numbers& values) : numbers(values) {}
  Operand(const Operand&) = default;
  Operand(Operand&&) noexcept = default;
  [[gnu::noinline]] Operand& operator=(const Operand&) = default;
  Operand& operator=(Operand&&) noexcept = default;
  [[gnu::noinline]] ~Operand() = default;

  /// Whether the two are one tensor or one scalar. Scalars that are merely equal stay apart, so
  /// that a new value never needs a new kernel.
  bool is(const Operand& other) const {
    if (is_scalar) return other.is_scalar && numbers == other.numbers;
    return storage && storage == other.storage;
  }
};

using Operands = Span<const Operand*>;

struct ShapedGraph;
struct BoundStep;

/// The constant part of a statement.
struct Recipe {
  Span<Node> graph;
  Span<int> sharing;  ///< The guess that `program` rests on.
  Program program;
  /// By pattern. Null unless the graph needs it, so that a program compiles only the schedules it
  /// uses.
  const Family* families[pattern_count];
  /// Null likewise. Returns whether it rewrote the graph.
  bool (*improve_reduction)(ShapedGraph&, const BoundStep&, const Knobs&, const DeviceTraits&);

  constexpr const Family& family_of(const KernelCode& kernel) const {
    return *families[static_cast<int>(kernel.pattern)];
  }
};

}  // namespace clfuse::detail
