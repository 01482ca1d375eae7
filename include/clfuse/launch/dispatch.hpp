// One launch, ready to enqueue but for its buffers and scalars.
#pragma once

#include <cstdint>
#include <cstring>

#include "clfuse/launch/images.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// For an exact n / divisor as (high half of n * magic + n) >> shift, where n has its top bit
/// clear.
struct MagicDivisor {
  std::int64_t magic = 0;
  int shift = 0;

  /// magic is 2^bits * (2^shift - divisor) / divisor + 1, here by long division.
  MagicDivisor(std::int64_t divisor, int bits) {
    if (divisor < 1) return;
    while (std::int64_t{1} << shift < divisor) ++shift;
    std::uint64_t quotient = 0;
    for (std::int64_t rest = (std::int64_t{1} << shift) - divisor; bits > 0; --bits) {
      rest *= 2;
      quotient = 2 * quotient + (rest >= divisor ? 1 : 0);
      if (rest >= divisor) rest -= divisor;
    }
    magic = static_cast<std::int64_t>(quotient + 1);
  }
};

/// Counts the bytes that a step must move, each once, and its operators and terms.
[[gnu::cold]] inline LaunchLabel label_of(const ShapedGraph& graph, const BoundStep& step,
                                          const Launch& launch) {
  const Problem& problem = step.problem;
  const int result = step.outputs[0];
  LaunchLabel label;
  label.set_name(join({launch.skeleton->name, launch.is_main ? " " : " (extra) ",
                       traits(graph.nodes[result].type).name, graph.shapes[result]}));
  if (!launch.is_main) return label;
  const std::int64_t space = problem.elements(false) * problem.elements(true);
  for (int at = 0; at < problem.slots.size(); ++at) {
    const Slot& slot = problem.slots[at];
    const bool gathers =
        step.traces[at].layout.gather_strides.size() > step.traces[at].shifts.size();
    label.bytes +=
        std::min(gathers ? space * slot.bytes : problem.footprint(at), slot.elements * slot.bytes);
  }
  const auto terms_of = [&](int product) {
    return product == none ? 0 : graph.input_shape(product).elements();
  };
  label.flops = step.code.pattern == Pattern::contract
                    ? 2 * (terms_of(step.code.anchor) + terms_of(step.code.nested))
                : step.code.pattern == Pattern::attend
                    ? 4 * space
                    : (problem.operations + problem.passes) * space;
  return label;
}

struct Dispatch {
  /// Besides nodes, a buffer can be one of these.
  static constexpr int fault_flag = -1, scratch = -2;

  Kernel* kernel = nullptr;
  Grid grid{};
  List<int> sources;             ///< Of each buffer: its node.
  List<BufferArgument> buffers;  ///< Their storage is set for each run.
  List<int> scalars;             ///< The operands whose bits are the first words of `constants`.
  List<std::byte> constants;     ///< The struct Arguments of operands_source.
  List<int> offset_places;       ///< Of each slot: where in `constants` its offset is.
  bool wide = false;             ///< Offsets have 64 bits.

  Dispatch() = default;

  /// Builds the kernel, or finds it in the cache.
  [[gnu::cold]] Dispatch(const BoundPlan& plan, const BoundStep& step, const Launch& launch,
                         Runtime& runtime, bool on_trial = false)
      : kernel(&runtime.programs().kernel(
            source_parts(launch.variant, *launch.skeleton, plan.program(), step.code), on_trial)),
        grid(launch.grid()),
        wide(step.problem.wide) {
    const Span<Argument> arguments = step.code.arguments.of(plan.program().arguments);
    for (const Argument& argument : arguments)
      add_argument(plan.graph(), step, arguments, argument);
    if (launch.image_slot != none) {
      add_buffer(arguments[launch.image_slot].node, false);
      buffers.back().image = folded_image(step.problem.slots[launch.image_slot]);
    }
    if (launch.scratch_bytes > 0) add_buffer(scratch, true);

    for (const std::int64_t size : launch.sizes) add_index(size);
    for (const Axis& axis : launch.axes) {
      const MagicDivisor divisor(axis.steps, wide ? 64 : 32);
      for (const std::int64_t field :
           {axis.extent, axis.steps, divisor.magic, std::int64_t{divisor.shift}}) {
        add_index(field);
      }
    }
    for (int slot = 0; slot < step.problem.slots.size(); ++slot) {
      offset_places.add(constants.size());
      add_index(step.problem.slots[slot].offset);
      for (const Axis& axis : launch.axes) add_index(axis.strides[slot]);
    }
    pad_to_word();
    grid.label = label_of(plan.graph(), step, launch);
  }

  CLFUSE_TRIVIAL void set_scalars(Operands operands) {
    std::byte* word = constants.begin();
    for (const int operand : scalars) {
      const std::int64_t bits = operands[operand]->word();
      std::memcpy(word, &bits, 8);
      word += 8;
    }
  }

 private:
  void add_argument(const ShapedGraph& graph, const BoundStep& step, Span<Argument> arguments,
                    const Argument& argument) {
    switch (argument.kind) {
      case ArgumentKind::input:
      case ArgumentKind::output:
        return add_buffer(argument.node, argument.kind == ArgumentKind::output);
      case ArgumentKind::fault: return add_buffer(fault_flag, true);
      case ArgumentKind::index: return;
      case ArgumentKind::scalar:
        scalars.add(graph.nodes[argument.node].operand);
        add_index(0);
        break;
      case ArgumentKind::limit:
        add_index(graph.input_shape(argument.node).from_end(graph.nodes[argument.node].axis()));
        break;
      case ArgumentKind::stride: {
        int slot = 0;
        while (arguments[slot].value != argument.value) ++slot;
        add_index(step.traces[slot].layout.gather_strides[argument.gather]);
      }
    }
    pad_to_word();
  }

  [[gnu::noinline]] void add_buffer(int source, bool written) {
    sources.add(source);
    buffers.add({nullptr, written});
  }

  [[gnu::noinline]] void add_index(std::int64_t value) {
    const auto narrow = static_cast<std::int32_t>(value);
    const auto* bytes = wide ? reinterpret_cast<const std::byte*>(&value)
                             : reinterpret_cast<const std::byte*>(&narrow);
    for (int at = 0; at < (wide ? 8 : 4); ++at) constants.add(bytes[at]);
  }

  void pad_to_word() {
    if (constants.size() % 8 != 0) add_index(0);
  }
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
