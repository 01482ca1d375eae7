// Matrix products, convolutions, pooling and resizing.
#include <algorithm>
#include <cmath>

#include "cases/common.hpp"

namespace bench {
namespace {

constexpr Index batch = 32;

void matmul(Bench& bench, Index m, Index k, Index n) {
  const auto a = bench.input<float>({bench.scaled(m), k});
  const auto b = bench.input<float>({k, n});
  bench.time(cf::matmul(a.tensor, b.tensor), [&](Index i, Index j) {
    return host::sum(k, [&](Index l) { return a(i, l) * b(l, j); });
  });
}

void batched_matmul(Bench& bench) {
  constexpr Index depth = 64;
  const auto a = bench.input<float>({bench.scaled(384), 128, depth});
  const auto b = bench.input<float>({bench.scaled(384), depth, 128});
  bench.time(cf::matmul(a.tensor, b.tensor), [&](Index n, Index i, Index j) {
    return host::sum(depth, [&](Index l) { return a(n, i, l) * b(n, l, j); });
  });
}

void dense_gelu(Bench& bench, Index m, Index k, Index n) {
  const auto x = bench.input<float>({bench.scaled(m), k});
  const auto w = bench.input<float>({k, n});
  const auto bias = bench.input<float>({n});
  bench.time(cf::gelu(cf::matmul(x.tensor, w.tensor) + bias.tensor), [&](Index i, Index j) {
    return host::gelu(host::sum(k, [&](Index l) { return x(i, l) * w(l, j); }) + bias(j));
  });
}

/// A pixel of a square image, or `outside`.
template <Element T>
double pixel(const Input<T, 4>& x, Index n, Index i, Index j, Index c, double outside = 0) {
  return std::min(i, j) >= 0 && std::max(i, j) < x.host.shape[1] ? x(n, i, j, c) : outside;
}

/// Padded by half the filter.
void conv(Bench& bench, Index size, Index inputs, Index outputs, Index taps, Index stride = 1) {
  const auto x = bench.input<float>({bench.scaled(batch), size, size, inputs});
  const auto w = bench.input<float>({outputs, taps, taps, inputs});
  const Index p = taps / 2;
  bench.time(cf::conv2d(x.tensor, w.tensor, {.stride = {stride, stride}, .padding = {p, p, p, p}}),
             [&](Index n, Index i, Index j, Index o) {
               return host::sum(taps * taps * inputs, [&](Index k) {
                 const Index u = k / inputs / taps, v = k / inputs % taps, c = k % inputs;
                 return pixel(x, n, i * stride + u - p, j * stride + v - p, c) * w(o, u, v, c);
               });
             });
}

void depthwise(Bench& bench) {
  constexpr Index channels = 96;
  const auto x = bench.input<cf::half>({bench.scaled(batch), 112, 112, channels});
  const auto w = bench.input<cf::half>({channels, 3, 3, 1});
  bench.time(
      cf::relu6(cf::conv2d(x.tensor, w.tensor, {.padding = {1, 1, 1, 1}, .groups = channels})),
      [&](Index n, Index i, Index j, Index c) {
        const auto tap = [&](Index k) {
          return pixel(x, n, i + k / 3 - 1, j + k % 3 - 1, c) * w(c, k / 3, k % 3, 0);
        };
        return std::clamp(host::sum(9, tap), 0.0, 6.0);
      });
}

void max_pool(Bench& bench) {
  const auto x = bench.input<float>({bench.scaled(2 * batch), 112, 112, 64});
  bench.time(
      cf::max_pool2d(x.tensor, {.window = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}}),
      [&](Index n, Index i, Index j, Index c) {
        const auto tap = [&](Index k) {
          return pixel(x, n, 2 * i + k / 3 - 1, 2 * j + k % 3 - 1, c, -HUGE_VAL);
        };
        return tap(static_cast<Index>(host::argmax(9, tap)));
      });
}

void avg_pool(Bench& bench) {
  const auto x = bench.input<float>({bench.scaled(2 * batch), 112, 112, 64});
  bench.time(cf::avg_pool2d(x.tensor), [&](Index n, Index i, Index j, Index c) {
    return host::mean(4, [&](Index k) { return x(n, 2 * i + k / 2, 2 * j + k % 2, c); });
  });
}

/// To twice the size, where each result blends its own pixel 3 to 1 with the nearer neighbour.
void bilinear(Bench& bench) {
  constexpr Index size = 64;
  const auto x = bench.input<float>({bench.scaled(batch), size, size, 128});
  const auto blend = [&](Index at, const auto& value) {
    return 0.75 * value(at / 2) +
           0.25 * value(std::clamp<Index>(at / 2 + (at % 2 == 0 ? -1 : 1), 0, size - 1));
  };
  bench.time(cf::resize(x.tensor, 2 * size, 2 * size), [&](Index n, Index i, Index j, Index c) {
    return blend(i, [&](Index u) { return blend(j, [&](Index v) { return x(n, u, v, c); }); });
  });
}

}  // namespace

std::vector<Case> cases() {
  constexpr Target any_shape{.gpu = "60% of pytorch"};
  constexpr Target streaming{.gpu = "85% of copy"};
  return {
      {"matmul/4096", {.gpu = "90% of pytorch"}, [](Bench& b) { matmul(b, 4096, 4096, 4096); }},
      {"matmul/1024", any_shape, [](Bench& b) { matmul(b, 1024, 1024, 1024); }},
      {"matmul/odd", any_shape, [](Bench& b) { matmul(b, 1000, 1023, 517); }},
      {"matmul/32_rows", any_shape, [](Bench& b) { matmul(b, 32, 4096, 4096); }},
      {"matmul/4_rows", any_shape, [](Bench& b) { matmul(b, 4, 8192, 8192); }},
      {"matmul/one_column", any_shape, [](Bench& b) { matmul(b, 8192, 8192, 1); }},
      {"matmul/deep", any_shape, [](Bench& b) { matmul(b, 64, 65536, 64); }},
      {"matmul/batched", any_shape, batched_matmul},
      {"matmul/dense", any_shape, [](Bench& b) { matmul(b, 8192, 768, 3072); }},
      {"dense_gelu", any_shape, [](Bench& b) { dense_gelu(b, 8192, 768, 3072); }},
      {"conv/3x3_at_56", any_shape, [](Bench& b) { conv(b, 56, 64, 64, 3); }},
      {"conv/3x3_at_14", any_shape, [](Bench& b) { conv(b, 14, 256, 256, 3); }},
      {"conv/1x1_at_14", any_shape, [](Bench& b) { conv(b, 14, 1024, 256, 1); }},
      {"strided_conv/7x7_at_224", any_shape, [](Bench& b) { conv(b, 224, 3, 64, 7, 2); }},
      {"depthwise", {.gpu = "2x pytorch"}, depthwise},
      {"max_pool", streaming, max_pool},
      {"avg_pool", streaming, avg_pool},
      {"bilinear", streaming, bilinear},
  };
}

}  // namespace bench
