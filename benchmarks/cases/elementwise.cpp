// Arithmetic and maths functions on contiguous tensors.
#include <cmath>
#include <cstdint>

#include "cases/common.hpp"

namespace bench {
namespace {

void gelu_fma(Bench& bench, Index n) {
  const auto a = bench.input<float>({n});
  const auto b = bench.input<float>({n});
  const auto c = bench.input<float>({n});
  auto y = bench.output_for(a.tensor);
  bench.expect(y, [&](Index i) { return host::gelu(a(i) * b(i) + c(i)); });
  // Forming the expression is timed too, since a small case is all host time.
  bench.time([&] { y = cf::gelu(a.tensor * b.tensor + c.tensor); });
}

void fma(Bench& bench) {
  const Index n = bench.scaled(large);
  const auto a = bench.input<float>({n});
  const auto b = bench.input<float>({n});
  const auto c = bench.input<float>({n});
  bench.time(a.tensor * b.tensor + c.tensor, [&](Index i) { return a(i) * b(i) + c(i); });
}

/// Times a function of two tensors that is generic enough to be its own reference.
template <Element T = float, std::invocable<double, double> F>
void binary(Bench& bench, Index n, const F& function) {
  const auto a = bench.input<T>({bench.scaled(n)});
  const auto b = bench.input<T>({bench.scaled(n)});
  bench.time(function(a.tensor, b.tensor), [&](Index i) { return function(a(i), b(i)); });
}

using cf::exp, cf::log, cf::tanh, std::exp, std::log, std::tanh;
constexpr auto add = [](const auto& a, const auto& b) { return a + b; };
constexpr auto tanh_chain = [](const auto& a, const auto& b) { return tanh(2 * tanh(a) + b); };
constexpr auto exp_chain = [](const auto& a, const auto& b) { return exp(-exp(a) * b); };
constexpr auto log_chain = [](const auto& a, const auto& b) { return log(1 + exp(a)) * b; };

void normalise(Bench& bench) {
  const auto pixels = bench.input<std::uint8_t>({bench.scaled(large)}, {0, 256});
  bench.time((cf::cast<float>(pixels.tensor) / 255 - 0.45f) / 0.225f,
             [&](Index i) { return (pixels(i) / 255 - 0.45) / 0.225; });
}

void sum_and_difference(Bench& bench) {
  const auto a = bench.input<float>({bench.scaled(large)});
  const auto b = bench.input<float>({bench.scaled(large)});
  auto sum = bench.output_for(a.tensor);
  auto difference = bench.output_for(a.tensor);
  bench.expect(sum, [&](Index i) { return a(i) + b(i); });
  bench.expect(difference, [&](Index i) { return a(i) - b(i); });
  bench.time(
      [&] { cf::tie(sum, difference) = cf::tuple(a.tensor + b.tensor, a.tensor - b.tensor); });
}

}  // namespace

std::vector<Case> cases() {
  constexpr std::string_view cpu_maths = "10x raw or 70% of copy";
  constexpr Target chain{.gpu = near_copy.gpu, .cpu = cpu_maths};
  return {
      {"gelu_fma/large",
       {.gpu = "98% of copy; 2x eager", .cpu = cpu_maths},
       [](Bench& b) { gelu_fma(b, b.scaled(large)); }},
      {"gelu_fma/small", {.gpu = "raw + 0.5"}, [](Bench& b) { gelu_fma(b, 4096); }},
      {"fma", {.gpu = near_copy.gpu, .cpu = cpu_streaming}, fma},
      {"tanh_chain", chain, [](Bench& b) { binary(b, large, tanh_chain); }},
      {"exp_chain", chain, [](Bench& b) { binary(b, large, exp_chain); }},
      {"log_chain", chain, [](Bench& b) { binary(b, large, log_chain); }},
      {"add/odd_size", near_copy, [](Bench& b) { binary(b, large - 1, add); }},
      {"add/half", near_copy, [](Bench& b) { binary<cf::half>(b, 2 * large, add); }},
      {"add/bfloat16", near_copy, [](Bench& b) { binary<cf::bfloat16>(b, 2 * large, add); }},
      {"add/uint8", near_copy, [](Bench& b) { binary<std::uint8_t>(b, 4 * large, add); }},
      {"normalise", near_copy, normalise},
      {"sum_and_difference", near_copy, sum_and_difference},
  };
}

}  // namespace bench
