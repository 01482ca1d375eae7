// A statement prepared for its shapes: running it allocates nothing on the host.
#pragma once

#include <cstdint>
#include <cstring>

#include "clfuse/launch/param_checks.hpp"
#include "clfuse/launch/tuning.hpp"

namespace clfuse::detail {

class Executable {
 public:
  Executable() = default;

  /// Plans, tunes if asked, and builds. Enqueues nothing that touches the operands. `schedules` are
  /// those that the same statement had before, if any.
  [[gnu::cold]] Executable(const Recipe& recipe, Operands operands, const Context& context,
                           Span<Knobs> schedules = {}) {
    DeviceTraits device = recipe.usable_device(context);
    while (!prepare(BoundPlan(recipe, operands, device), context, device, schedules)) {
      *this = {};
      device.max_group_size /= 2;
    }
    params_ = ParamChecks(recipe.graph, operands);
  }

  /// Not thread-safe. The operands must have the shapes and the sharing that it was made for.
  void run(Operands operands, const Context& context) {
    check_params(operands);
    for (int at = 0; at < first_temporary_; ++at) storages_[at] = operands[at]->storage.get();
    run_with_temporaries(0, operands, context);
  }

  void check_params(Operands operands) const { params_.check(operands); }

  const List<Knobs>& schedules() const { return schedules_; }

 protected:
  /// An offset among a launch's constants that follows moving slices.
  struct MovingOffset {
    int place = 0;
    std::int64_t base = 0;
    List<Shift> shifts;
  };

  struct Stage : Dispatch {
    int step = 0;
    List<MovingOffset> offsets{};
  };

  void enqueue(Stage& stage, Operands operands, Runtime& runtime) {
    for (int at = 0; at < stage.sources.size(); ++at) {
      const int source = stage.sources[at];
      stage.buffers[at].storage = source == Dispatch::fault_flag ? fault_flag_ : storages_[source];
    }
    stage.set_scalars(operands);
    for (const MovingOffset& offset : stage.offsets) move(stage, offset, operands);
    runtime.queue().launch(*stage.kernel, stage.buffers, stage.constants, stage.grid);
  }

  [[gnu::noinline]] void enqueue_all(Operands operands, Runtime& runtime) {
    for (Stage& stage : stages_) enqueue(stage, operands, runtime);
    if (fault_flag_ != nullptr) runtime.expect_faults();
  }

  List<Stage> stages_;       // Their sources are places in storages_.
  List<Storage*> storages_;  // One for each operand, and then the temporaries.
  List<std::int64_t> temporary_bytes_;
  int first_temporary_ = 0;

 private:
  /// Returns false if a kernel, once built, turns out to need smaller groups than the device's
  /// limit.
  [[gnu::cold]] bool prepare(const BoundPlan& plan, const Context& context,
                             const DeviceTraits& device, Span<Knobs> schedules) {
    const ShapedGraph& graph = plan.graph();
    first_temporary_ = graph.operands.size();
    storages_ = List<Storage*>(first_temporary_);
    List<int> place(graph.nodes.size(), none);
    for (int step = 0; step < plan.steps().size(); ++step) {
      const BoundStep& bound = plan.steps()[step];
      schedules_.add(schedules.size() == plan.steps().size()
                         ? schedules[step]
                         : choose_knobs(plan, step, context, device, true));
      int scratch = none;
      for (const Launch& launch : launches_with(plan, step, schedules_.back(), device)) {
        if (scratch == none && launch.scratch_bytes > 0)
          scratch = add_temporary(launch.scratch_bytes);
        Stage stage{{plan, bound, launch, context.runtime()}, step};
        // NVIDIA's compiler always fits a kernel to the group size that it requires.
        if (launch.group_size > std::max(stage.kernel->max_group_size(), 1) &&
            device.ptx_target == 0)
          return false;
        for (int& source : stage.sources) {
          if (source == Dispatch::fault_flag) {
            fault_flag_ = &context.runtime().fault_flag();
          } else if (source == Dispatch::scratch) {
            source = scratch;
          } else if (graph.is_tensor(source)) {
            source = graph.nodes[source].operand;
          } else {
            const std::int64_t bytes =
                graph.shapes[source].elements() * traits(graph.nodes[source].type).bytes;
            if (place[source] == none) place[source] = add_temporary(bytes);
            source = place[source];
          }
        }
        for (int slot = 0; slot < bound.traces.size(); ++slot) {
          if (bound.traces[slot].shifts.empty()) continue;
          stage.offsets.add({stage.offset_places[slot], bound.problem.slots[slot].offset,
                             bound.traces[slot].shifts});
        }
        stages_.add(std::move(stage));
      }
    }
    return true;
  }

  int add_temporary(std::int64_t bytes) {
    temporary_bytes_.add(bytes);
    return storages_.add(nullptr);
  }

  /// The recursion holds the temporaries on the stack, all of them before the first enqueue.
  void run_with_temporaries(int held, Operands operands, const Context& context) {
    if (held == temporary_bytes_.size()) return enqueue_all(operands, context.runtime());
    Storage temporary(context, static_cast<std::size_t>(temporary_bytes_[held]));
    storages_[first_temporary_ + held] = &temporary;
    run_with_temporaries(held + 1, operands, context);
    storages_[first_temporary_ + held] = nullptr;
  }

  [[gnu::cold]] static void move(Stage& stage, const MovingOffset& offset, Operands operands) {
    std::int64_t value = offset.base;
    for (const Shift& shift : offset.shifts)
      value += shift.stride * operands[shift.operand]->word();
    const auto narrow = static_cast<std::int32_t>(value);
    std::byte* place = &stage.constants[offset.place];
    stage.wide ? std::memcpy(place, &value, 8) : std::memcpy(place, &narrow, 4);
  }

  List<Knobs> schedules_;  // Of each step.
  ParamChecks params_;
  Storage* fault_flag_ = nullptr;
};

}  // namespace clfuse::detail
