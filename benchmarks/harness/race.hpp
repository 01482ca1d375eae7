// Times contenders against each other.
#pragma once

#include <clfuse/runtime/context.hpp>

#include <span>

#include "harness/problem.hpp"

namespace benchmark {
class State;
}

namespace bench {

/// Each iteration of `state` is a round in which every contender makes many calls. Taking turns
/// exposes all to the same drift of clocks and driver.
///
/// Each contender's counter is its median time per call, in microseconds. Google Benchmark's own
/// time is the first contender's.
void race(benchmark::State& state, clfuse::Context& ctx, std::span<const Contender> contenders);

}  // namespace bench
