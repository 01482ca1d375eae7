// Runs a statement without temporaries by a schedule that only the tuner might choose.
#pragma once

#include <clfuse/clfuse.hpp>
#include <cstddef>
#include <initializer_list>
#include <vector>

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

}  // namespace test
