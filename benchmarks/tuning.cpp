// What each mode of tuning costs and gains, and whether the driver builds on several threads.
// Usage: tuning [SECONDS], a budget for each exhaustive search, which otherwise takes minutes.
#include <algorithm>
#include <chrono>
#include <clfuse/clfuse.hpp>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace {

namespace cf = clfuse;
using Clock = std::chrono::steady_clock;
using Statement = std::function<void()>;

double seconds_of(const Statement& work) {
  const auto start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

template <class T = float, class... Extents>
auto random(const cf::Context& ctx, Extents... extents) {
  cf::Rng rng(ctx, 1);
  return cf::eval(cf::cast<T>(cf::uniform<float>(rng, extents...)));
}

struct Case {
  const char* name;
  /// A CPU gets `scale` times smaller extents.
  Statement (*make)(const cf::Context&, int scale);
};

const Case cases[] = {
    {"gelu(a*b+c)",
     [](const cf::Context& ctx, int scale) -> Statement {
       auto a = random(ctx, (64 << 20) / scale / scale);
       return [a, b = a, c = a, y = a]() mutable { y = cf::gelu(a * b + c); };
     }},
    {"b+transpose(a)",
     [](const cf::Context& ctx, int scale) -> Statement {
       auto a = random(ctx, 8192 / scale, 8192 / scale);
       return [a, b = a, y = a]() mutable { y = b + cf::transpose(a); };
     }},
    {"sum(square(a-b))",
     [](const cf::Context& ctx, int scale) -> Statement {
       auto a = random(ctx, (64 << 20) / scale / scale);
       return [a, b = a, y = cf::Tensor<float, 0>(ctx, {})]() mutable {
         y = cf::sum(cf::square(a - b));
       };
     }},
    {"softmax f16",
     [](const cf::Context& ctx, int scale) -> Statement {
       auto x = random<cf::half>(ctx, 16384 / scale / scale, 4096);
       return [x, y = x]() mutable { y = cf::softmax<-1>(x * 0.125); };
     }},
    {"matmul f32",
     [](const cf::Context& ctx, int scale) -> Statement {
       auto a = random(ctx, 4096 / scale, 4096 / scale);
       return [a, b = a, y = a]() mutable { y = cf::matmul(a, b); };
     }},
    {"conv 3x3 f16",
     [](const cf::Context& ctx, int scale) -> Statement {
       auto x = random<cf::half>(ctx, std::max(32 / scale / scale, 1), 56, 56, 64);
       return [x, w = random<cf::half>(ctx, 64, 3, 3, 64), y = x]() mutable {
         y = cf::relu(cf::conv2d(x, w, {.padding = {1, 1, 1, 1}}));
       };
     }},
};

/// A case in a context of its own, which knows no other's programs or results.
struct Contender {
  Contender(const Case& chosen, cf::Tune mode, std::optional<double> budget)
      : ctx({.cache_dir = "",
             .tune = cf::Tune::none,
             .tune_progress =
                 [this](const cf::TuneProgress& progress) {
                   if (progress.done && progress.seconds > search.seconds) search = progress;
                 }}),
        queue(ctx, {.tune = mode, .tune_seconds = budget}),
        statement(chosen.make(ctx, ctx.device().is_cpu ? 8 : 1)) {
    seconds_each(1);
  }

  double seconds_each(int calls) const {
    return seconds_of([&] {
             for (int call = 0; call < calls; ++call) queue.run(statement);
             queue.finish();
           }) /
           calls;
  }

  cf::TuneProgress search;  ///< The longest.
  cf::Context ctx;
  cf::Queue queue;
  Statement statement;
};

/// The medians of rounds in which the contenders take turns.
std::vector<double> race(const std::vector<const Contender*>& contenders) {
  constexpr std::size_t rounds = 9;
  const int calls = static_cast<int>(0.01 / contenders[0]->seconds_each(1)) + 1;
  std::vector<std::vector<double>> times(contenders.size());
  for (std::size_t turn = 0; turn < rounds * contenders.size(); ++turn) {
    const Contender& contender = *contenders[turn % times.size()];
    contender.seconds_each(1);  // A GPU takes time to turn to another context.
    times[turn % times.size()].push_back(contender.seconds_each(calls));
  }
  std::vector<double> medians;
  for (std::vector<double>& each : times) {
    std::sort(each.begin(), each.end());
    medians.push_back(each[rounds / 2]);
  }
  return medians;
}

/// Each program differs from all that any driver's cache has seen.
void compare_builds() {
  constexpr int programs = 4;
  using Matrix = cf::Tensor<float, 2>;
  const auto build = [](const cf::Context& ctx) {
    const std::string name = "run" + std::to_string(Clock::now().time_since_epoch().count());
    const auto source = cf::kernel_source<decltype(cf::matmul(Matrix(), Matrix()))>;
    cf::Kernel(ctx, source, name, "-Drun=" + name);
  };
  std::vector<cf::Context> contexts;
  contexts.reserve(programs);
  for (int at = 0; at < programs; ++at) contexts.emplace_back(cf::ContextOptions{.cache_dir = ""});
  build(contexts[0]);
  const double serial = seconds_of([&] {
    for (int at = 0; at < programs; ++at) build(contexts[0]);
  });
  const auto on_threads = [&](std::size_t apart) {
    return seconds_of([&] {
      cf::detail::in_parallel(
          programs, [&](int at) { build(contexts[apart * static_cast<std::size_t>(at)]); });
    });
  };
  const double shared = on_threads(0), own = on_threads(1);
  std::printf(
      "%s\n%d builds: %.2f s in turn, %.2f s on threads, %.2f s on threads with a context each\n\n",
      contexts[0].device().name.c_str(), programs, serial, shared, own);
}

}  // namespace

int main(int argc, char** argv) {
  // Drivers keep programs between runs, which would make a search look cheaper than a user's first.
  ::setenv("CUDA_CACHE_DISABLE", "1", 0);
  const auto budget = argc > 1 ? std::optional(std::atof(argv[1])) : std::nullopt;
  if (budget && !(*budget > 0)) return std::puts("usage: tuning [SECONDS]"), 2;
  compare_builds();

  std::puts(
      "case               untuned us    rapid us  exhaustive us | rapid: s  tried | exhaustive: s  "
      "tried");
  double longest = 0, worst_rapid = 0, worst_tuned = 0, untuned_logs = 0, noise = 0;
  for (const Case& each : cases) {
    // Rapid goes first, and so pays for the default's build as a user would.
    const Contender rapid(each, cf::Tune::rapid, {}), untuned(each, cf::Tune::none, {}),
        exhaustive(each, cf::Tune::exhaustive, budget);
    const std::vector<double> times = race({&untuned, &rapid, &exhaustive, &untuned});
    noise = std::max({noise, times[0] / times[3], times[3] / times[0]});
    std::printf("%-17s %11.1f %11.1f %14.1f | %8.2f %6d | %13.1f %4d of %d\n", each.name,
                times[0] * 1e6, times[1] * 1e6, times[2] * 1e6, rapid.search.seconds,
                rapid.search.tried, exhaustive.search.seconds, exhaustive.search.tried,
                exhaustive.search.candidates);
    std::fflush(stdout);
    longest = std::max(longest, rapid.search.seconds);
    worst_rapid = std::max(worst_rapid, times[1] / times[2]);
    worst_tuned = std::max({worst_tuned, times[1] / times[0], times[2] / times[0]});
    untuned_logs += std::log(times[0] / times[2]);
  }
  std::printf("\nlongest rapid search                   %5.2f s  (target: 2)\n", longest);
  std::printf("rapid / exhaustive, at worst           %5.3f    (target: 1.05)\n", worst_rapid);
  std::printf("tuned / untuned, at worst              %5.3f    (target: 1)\n", worst_tuned);
  std::printf("untuned / untuned, at worst            %5.3f    (the noise)\n", noise);
  std::printf("untuned / exhaustive, geometric mean   %5.3f    (target: 1.10)\n",
              std::exp(untuned_logs / static_cast<double>(std::size(cases))));
}
