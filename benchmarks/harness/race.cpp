#include "harness/race.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <thread>
#include <vector>

namespace bench {
namespace {

double seconds_per_call(const Contender& contender, int calls, const cl::CommandQueue& queue) {
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) contender.call();
  queue.finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

/// A peer's threads spin for a while after their work, and would take cores from the next in turn.
void wait_for_idle_threads() {
  constexpr int most_pauses = 30;
  for (int pause = 0; pause < most_pauses; ++pause) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (std::clock() - before < CLOCKS_PER_SEC / 1000) return;
  }
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct Lane {
  const Contender& contender;
  int calls_per_round;
  std::vector<double> seconds;
};

}  // namespace

void race(benchmark::State& state, clfuse::Context& ctx, std::span<const Contender> contenders) {
  const cl::CommandQueue queue = ctx.opencl_queue();
  const double round_seconds = ctx.device().is_cpu ? 0.04 : 0.008;

  std::vector<Lane> lanes;
  for (const Contender& contender : contenders) {
    seconds_per_call(contender, 1, queue);  // Builds kernels and touches memory.
    const double calls = std::ceil(round_seconds / seconds_per_call(contender, 2, queue));
    lanes.push_back({contender, static_cast<int>(calls), {}});
  }

  while (state.KeepRunning()) {
    for (Lane& lane : lanes) {
      if (ctx.device().is_cpu) {
        wait_for_idle_threads();
        seconds_per_call(lane.contender, 1, queue);  // Brings its own data back into the caches.
      }
      lane.seconds.push_back(seconds_per_call(lane.contender, lane.calls_per_round, queue));
    }
    state.SetIterationTime(lanes.front().seconds.back());
  }

  for (const Lane& lane : lanes) state.counters[lane.contender.name] = 1e6 * median(lane.seconds);
}

}  // namespace bench
