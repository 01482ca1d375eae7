// Runs a statement without temporaries by a schedule that only the tuner might choose.
#pragma once

#include <clfuse/clfuse.hpp>
#include <cstddef>
#include <initializer_list>
#include <vector>

#include "support/catch.hpp"
#include "support/context.hpp"

namespace test {

struct TargetAndValue {
  clfuse::detail::Input target, value;
};

inline std::vector<const clfuse::detail::Operand*> operands_of(
    std::initializer_list<TargetAndValue> stores) {
  std::vector<const clfuse::detail::Operand*> operands;
  for (const auto& [target, value] : stores) {
    for (const clfuse::detail::Input& input : {target, value}) {
      for (int at = 0; at < input.count; ++at) operands.push_back(&input.operands[at]);
    }
  }
  return operands;
}

inline void run_launches(const clfuse::detail::BoundPlan& plan,
                         const clfuse::detail::BoundStep& step,
                         const clfuse::detail::List<clfuse::detail::Launch>& launches) {
  using namespace clfuse::detail;
  Runtime& runtime = context().runtime();
  Storage scratch(context(), static_cast<std::size_t>(launches[0].scratch_bytes));
  for (const Launch& launch : launches) {
    Dispatch dispatch(plan, step, launch, runtime);
    dispatch.set_scalars(plan.graph().operands);
    for (int at = 0; at < dispatch.sources.size(); ++at) {
      const int source = dispatch.sources[at];
      dispatch.buffers[at].storage =
          source == Dispatch::scratch ? &scratch : plan.graph().operand(source).storage.get();
    }
    runtime.queue().launch(*dispatch.kernel, dispatch.buffers, dispatch.constants, dispatch.grid);
  }
}

/// `target = value`, which must take one step. Both must outlive this.
class OneStep {
 public:
  template <clfuse::Expression Target, clfuse::Expression E>
  OneStep(const Target& target, const E& value)
      : operands_(operands_of({{input_of(target), input_of(value)}})),
        plan_(
            clfuse::detail::Compiled<typename clfuse::detail::Assignment<Target, E>::Store>::recipe,
            operands_, context().device()) {}

  const clfuse::detail::Knobs& default_knobs() const { return plan_.knobs(0); }

  void run(const clfuse::detail::Knobs& knobs) const {
    run_launches(plan_, step(),
                 plan_.family(step()).configure(step().problem, knobs, context().device()));
  }

  /// The candidate that lies this far through the tuner's list, from 0 to 1.
  void run_candidate(double fraction) const {
    const auto found =
        candidates(plan_.family(step()), step().problem, default_knobs(), context().device());
    REQUIRE(found.size() > 1);
    const auto& knobs = found[1 + static_cast<int>(fraction * (found.size() - 2))];
    CAPTURE(knobs);
    run({knobs.data(), default_knobs().size()});
  }

 private:
  const clfuse::detail::BoundStep& step() const { return plan_.steps()[0]; }

  std::vector<const clfuse::detail::Operand*> operands_;
  clfuse::detail::BoundPlan plan_;
};

}  // namespace test
