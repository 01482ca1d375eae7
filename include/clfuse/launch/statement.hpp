// A statement as a launch receives it: what the C++ compiler made of its type, and its operands.
#pragma once

#include <cstdint>
#include <memory>

#include "clfuse/codegen/program.hpp"
#include "clfuse/kernels/schedule.hpp"
#include "clfuse/runtime/storage.hpp"

namespace clfuse::detail {

/// A scalar that is read at each launch: that of a Param, or the stream of a recorded draw.
struct Variable {
  Type type = Type::int64;
  std::int64_t word = 0;  ///< Its bits, in the type that it is computed in. Integers are extended.
  bool is_stream = false;
};

/// @throws Error if an integer type cannot hold the scalar with these bits and this sign.
inline void expect_fit(std::uint64_t bits, bool negative, Type type, const char* operation) {
  const int value_bits = 8 * traits(type).bytes - (traits(type).is_signed ? 1 : 0);
  const bool fits = (traits(type).is_signed || !negative) &&
                    (negative ? ~bits : bits) >> 1 >> (value_bits - 1) == 0;
  if (fits) return;
  fail({operation, ": the scalar does not fit in ", traits(type).name, ": ", negative ? "-" : "",
        negative ? 0 - bits : bits});
}

/// What a type does not say about one node.
///
/// With a variable, a scalar's numbers are {addend, 0}, and a slice's, which then moves, are
/// {0, count, 1, addend, extent}.
struct Operand {
  std::shared_ptr<Storage> storage;  ///< Of a tensor.
  std::shared_ptr<Variable> variable;
  Numbers numbers;
  bool is_scalar = false;
  bool is_constant = false;  ///< Of a tensor that nothing will ever write.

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
    if (!is_scalar && !variable) return storage && storage == other.storage;
    return is_scalar == other.is_scalar && variable == other.variable && numbers == other.numbers;
  }

  /// The bits of a scalar, or the start of a moving slice, as they are now.
  std::int64_t word() const {
    std::int64_t sum = numbers.data()[is_scalar ? 0 : 3];
    if (variable) __builtin_add_overflow(sum, variable->word, &sum);
    return sum;
  }
};

using Operands = Span<const Operand*>;

struct ShapedGraph;
struct BoundStep;

/// How the steps of one pattern are run.
struct Support {
  const Family* family = nullptr;
  /// If not null, may change the graph or the choices to suit a step's shapes, and says whether it
  /// did.
  bool (*improve)(ShapedGraph&, Choices&, const BoundStep&, const Knobs&,
                  const DeviceTraits&) = nullptr;
  /// If not null, takes from the traits what the device claims but turns out not to do.
  void (*vet)(const Context&, DeviceTraits&) = nullptr;
};

/// The constant part of a statement.
struct Recipe {
  Span<Node> graph;
  Span<int> sharing;  ///< The guess that `program` rests on.
  Program program;
  /// By pattern. Empty unless the graph needs it, so that a program compiles only what it uses.
  Support supports[pattern_count];

  constexpr const Support& support_of(const KernelCode& kernel) const {
    return supports[static_cast<int>(kernel.pattern)];
  }
  constexpr const Family& family_of(const KernelCode& kernel) const {
    return *support_of(kernel).family;
  }

  /// The device as this statement's schedules may use it.
  [[gnu::cold]] DeviceTraits usable_device(const Context& context) const {
    DeviceTraits device = context.device();
    for (const Support& support : supports) {
      if (support.vet != nullptr) support.vet(context, device);
    }
    return device;
  }
};

}  // namespace clfuse::detail
