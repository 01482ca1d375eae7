// Runs one family of cases under Google Benchmark. Each label is "inputs | target".
// Usage: bench_FAMILY [--benchmark_OPTION...] [--onnx FOLDER], where FOLDER has CASE.clfuse files.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <string>
#include <string_view>

#include "harness/bench.hpp"

namespace bench {
namespace {

constexpr int rounds = 7;

void run_case(benchmark::State& state, cf::Context& ctx, const Case& entry,
              const std::filesystem::path& onnx) try {
  Bench bench(state, ctx, entry.name, onnx.empty() ? onnx : onnx / (entry.name + ".clfuse"));
  entry.run(bench);
  const auto& [gpu, cpu, portable] = entry.target;
  const bool is_portable = ctx.device().matrix_units == cf::MatrixUnits::none && !portable.empty();
  const std::string_view target = ctx.device().is_cpu ? cpu : is_portable ? portable : gpu;
  state.SetLabel(bench.describe_inputs() + "| " + std::string(target));
} catch (const std::exception& error) {
  state.SkipWithError(error.what());
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  const std::filesystem::path onnx =
      argc == 3 && std::string_view(argv[1]) == "--onnx" ? argv[2] : "";
  if (onnx.empty() && benchmark::ReportUnrecognizedArguments(argc, argv)) return EXIT_FAILURE;

  clfuse::Context ctx;
  benchmark::AddCustomContext("device", ctx.device().name);
  benchmark::AddCustomContext("device_kind", ctx.device().is_cpu ? "cpu" : "gpu");
  for (const bench::Case& entry : bench::cases()) {
    const auto run = [&, entry](benchmark::State& state) {
      bench::run_case(state, ctx, entry, onnx);
    };
    benchmark::RegisterBenchmark(entry.name.c_str(), run)
        ->Iterations(bench::rounds)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
} catch (const clfuse::Error& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
