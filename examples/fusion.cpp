// gelu(a * b + c) as one kernel: the code that the C++ compiler writes for it, and what it saves.
#include <clfuse/clfuse.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <concepts>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <numbers>
#include <random>
#include <vector>

namespace cf = clfuse;

namespace {

constexpr int size = 1 << 24;

std::vector<float> random_values(unsigned seed) {
  std::minstd_rand engine(seed);
  std::uniform_real_distribution<float> distribution(-2, 2);
  std::vector<float> values(size);
  std::ranges::generate(values, [&] { return distribution(engine); });
  return values;
}

double milliseconds_per_call(cf::Context& ctx, const std::invocable auto& statements) {
  statements();  // The first call builds the kernels, or loads them from the cache.
  ctx.finish();

  constexpr int calls = 20;
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) statements();
  ctx.finish();  // Statements only queue their work.
  const auto elapsed = std::chrono::steady_clock::now() - start;
  return std::chrono::duration<double, std::milli>(elapsed).count() / calls;
}

double gelu_on_host(double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }

}  // namespace

int main() try {
  cf::Context ctx;
  std::cout << "Device: " << ctx.device().name << "\n\n";

  const std::vector<float> host_a = random_values(1);
  const std::vector<float> host_b = random_values(2);
  const std::vector<float> host_c = random_values(3);
  const cf::Tensor<float, 1> a(ctx, {size}, host_a);
  const cf::Tensor<float, 1> b(ctx, {size}, host_b);
  const cf::Tensor<float, 1> c(ctx, {size}, host_c);
  cf::Tensor<float, 1> y(ctx, {size});

  // This runs nothing. The type is the graph, and the kernel is a compile-time constant.
  auto layer = cf::gelu(a * b + c);
  static_assert(cf::kernel_count<decltype(layer)> == 1);
  std::cout << "The generated part of the kernel for gelu(a * b + c):\n\n"
            << cf::kernel_hooks<decltype(layer)> << '\n'
            << cf::explain(layer) << '\n';

  const double fused = milliseconds_per_call(ctx, [&] { y = layer; });
  const std::vector<float> result = y.to_vector();

  // One kernel per operator, as an eager library runs it: twice the memory traffic.
  cf::Tensor<float, 1> product(ctx, {size});
  cf::Tensor<float, 1> sum(ctx, {size});
  const double unfused = milliseconds_per_call(ctx, [&] {
    product = a * b;
    sum = product + c;
    y = cf::gelu(sum);
  });

  std::cout << std::fixed << std::setprecision(2) << size << " elements\n"
            << "  unfused, 3 kernels: " << unfused << " ms\n"
            << "  fused, 1 kernel:    " << fused << " ms, " << unfused / fused << "x as fast\n";

  for (int i = 0; i < size; ++i) {
    const double expected = gelu_on_host(double{host_a[i]} * host_b[i] + host_c[i]);
    const bool is_close = std::abs(result[i] - expected) < 1e-5;
    if (!is_close) {
      std::cerr << "Element " << i << " is " << result[i] << ", not " << expected << '\n';
      return EXIT_FAILURE;
    }
  }
  std::cout << "Every element matches the host's result.\n";
} catch (const cf::Error& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
