#include "harness/bench.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <iomanip>
#include <optional>
#include <random>
#include <span>
#include <sstream>

#include "peers/peers.hpp"

namespace bench {

Bench::Bench(benchmark::State& state, cf::Context& ctx, std::string_view case_name,
             std::filesystem::path from_onnx)
    : state_(state),
      ctx_(ctx),
      problem_{.operation = std::string(case_name.substr(0, case_name.find('/'))),
               .inputs = {},
               .context = ctx.opencl_context().get(),
               .device = ctx.opencl_device().get(),
               .queue = ctx.opencl_queue().get(),
               .compute_units =
                   static_cast<int>(ctx.opencl_device().getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>())},
      from_onnx_(std::move(from_onnx)) {}

std::vector<float> Bench::random_block(Range range) const {
  std::mt19937 engine(problem_.inputs.size());
  std::uniform_real_distribution<float> distribution(static_cast<float>(range.low),
                                                     static_cast<float>(range.high));
  std::vector<float> block(HostInput::period);
  std::ranges::generate(block, [&] { return distribution(engine); });
  return block;
}

void Bench::add_input(const HostInput& input, std::string_view type, Range range) {
  problem_.inputs.push_back(input);
  std::ostringstream text;
  text << type << '[';
  const char* separator = "";
  for (const Index extent : input.shape) text << std::exchange(separator, ",") << extent;
  text << "]:" << std::setprecision(10) << range.low << ':' << range.high << ' ';
  description_ += text.str();
}

/// Returns the error of the last output. The contenders share the outputs, so it clears them first.
double Bench::check_afresh(const Contender& own) const {
  for (const Output& output : outputs_)
    output.overwrite({ctx_, output.info.type, output.info.shape});
  own.call();
  double error = 0;
  for (const Output& output : outputs_)
    error = output.expectation.check(own.name, output.result, output.tolerance);
  return error;
}

void Bench::check_imported(const cf::Workload& imported) const {
  for (int number = 0; number < imported.output_count(); ++number) {
    const Output& output = outputs_.at(number);
    output.overwrite(imported.output(number));
    output.expectation.check("onnx", output.result, output.tolerance);
  }
}

void Bench::time(const std::function<void()>& statement) {
  const cf::Workload recorded = cf::record(ctx_, statement);
  std::vector<Contender> contenders{{"clfuse", statement, {}},
                                    {"recorded", [&] { recorded.run(); }, {}},
                                    copy_kernel(problem_, bytes_read_ + bytes_written_)};
  std::optional<cf::Workload> imported;
  if (std::filesystem::exists(from_onnx_)) {
    imported = cf::Workload::load(ctx_, from_onnx_);
    for (int number = 0; number < imported->input_count(); ++number)
      imported->bind_input(number, inputs_.at(number));
    contenders.push_back({"onnx", [&] { imported->run(); }, {}});
  }
  const std::size_t first_peer = contenders.size();
  const auto enter = [&](std::optional<Contender> peer) {
    if (peer) contenders.push_back(std::move(*peer));
  };
  enter(raw_kernel(problem_));
  if (ctx_.device().is_cpu) {
    enter(eigen_peer(problem_));
    enter(viennacl_peer(problem_));
    enter(openblas_peer(problem_));
    enter(clblast_peer(problem_));
  }

  race(state_, ctx_, contenders);

  state_.counters["error"] = check_afresh(contenders[0]);
  check_afresh(contenders[1]);
  if (imported) check_imported(*imported);
  // A peer need only compute the same thing: ViennaCL's long float sums drift by a percent.
  constexpr double peer_tolerance = 0.02;
  for (const Contender& peer : std::span(contenders).subspan(first_peer)) {
    outputs_.front().expectation.check(peer.name, peer.result, peer_tolerance);
  }
}

}  // namespace bench
