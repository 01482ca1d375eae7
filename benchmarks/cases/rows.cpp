// Softmax, norms and losses: reductions that feed back into their own rows.
#include <cmath>
#include <cstdint>

#include "cases/common.hpp"

namespace bench {
namespace {

constexpr Index tokens = 16384;
constexpr Index width = 4096;
constexpr float eps = 1e-5f;
constexpr Range logits{-4, 4};

double softmax_at(Index position, Index count, const std::invocable<Index> auto& line) {
  return std::exp(line(position) - host::logsumexp(count, line));
}

double normalised_at(Index position, Index count, const std::invocable<Index> auto& line) {
  return (line(position) - host::mean(count, line)) / std::sqrt(host::variance(count, line) + eps);
}

void scaled_softmax(Bench& bench) {
  const auto x = bench.input<cf::half>({bench.scaled(tokens), width}, logits);
  bench.time(cf::softmax<-1>(x.tensor * 0.125), [&](Index i, Index j) {
    return softmax_at(j, width, [&](Index k) { return x(i, k) * 0.125; });
  });
}

void softmax(Bench& bench, Index columns) {
  const auto x = bench.input<float>({bench.scaled(large / columns), columns}, logits);
  bench.time(cf::softmax<-1>(x.tensor), [&](Index i, Index j) {
    return softmax_at(j, columns, [&](Index k) { return x(i, k); });
  });
}

void column_softmax(Bench& bench, Index rows) {
  const auto x = bench.input<float>({rows, bench.scaled(large / rows)}, logits);
  bench.time(cf::softmax<0>(x.tensor), [&](Index i, Index j) {
    return softmax_at(i, rows, [&](Index k) { return x(k, j); });
  });
}

void residual_layer_norm(Bench& bench) {
  const auto x = bench.input<cf::half>({bench.scaled(tokens), width});
  const auto residual = bench.input<cf::half>({bench.scaled(tokens), width});
  const auto gamma = bench.input<cf::half>({width});
  const auto beta = bench.input<cf::half>({width});
  bench.time(cf::layer_norm(x.tensor + residual.tensor, gamma.tensor, beta.tensor, eps),
             [&](Index i, Index j) {
               const auto row = [&](Index k) { return x(i, k) + residual(i, k); };
               return normalised_at(j, width, row) * gamma(j) + beta(j);
             });
}

void rms_norm(Bench& bench) {
  const auto x = bench.input<cf::half>({bench.scaled(tokens), width});
  const auto gamma = bench.input<cf::half>({width});
  bench.time(cf::rms_norm(x.tensor, gamma.tensor, eps), [&](Index i, Index j) {
    const double power = host::mean(width, [&](Index k) { return host::square(x(i, k)); });
    return x(i, j) / std::sqrt(power + eps) * gamma(j);
  });
}

/// As a user would write it, on [batch, groups, channels of a group, pixels].
void group_norm(Bench& bench) {
  constexpr Index groups = 32;
  constexpr Index channels = 8;
  constexpr Index pixels = 1024;
  const auto x = bench.input<float>({bench.scaled(256), groups, channels, pixels});
  const auto gamma = bench.input<float>({groups, channels, 1});
  const auto beta = bench.input<float>({groups, channels, 1});

  const auto centred = x.tensor - cf::mean<2, 3>(x.tensor, cf::keepdims);
  const auto scale = cf::rsqrt(cf::var<2, 3>(x.tensor, cf::keepdims) + eps);
  bench.time(centred * scale * gamma.tensor + beta.tensor, [&](Index n, Index g, Index c, Index p) {
    const auto group = [&](Index k) { return x(n, g, k / pixels, k % pixels); };
    return normalised_at(c * pixels + p, channels * pixels, group) * gamma(g, c, 0) + beta(g, c, 0);
  });
}

void cross_entropy(Bench& bench, Index classes) {
  const Index rows = bench.scaled(large / classes);
  const auto x = bench.input<float>({rows, classes}, logits);
  const auto label = bench.input<std::int64_t>({rows, 1}, {0, static_cast<double>(classes)});
  bench.time(cf::logsumexp<1>(x.tensor, cf::keepdims) - cf::take_along<1>(x.tensor, label.tensor),
             [&](Index i, Index) {
               return host::logsumexp(classes, [&](Index k) { return x(i, k); }) -
                      x(i, static_cast<Index>(label(i, 0)));
             });
}

void cosine_similarity(Bench& bench) {
  constexpr Index depth = 768;
  const auto a = bench.input<float>({bench.scaled(65536), depth});
  const auto b = bench.input<float>({bench.scaled(65536), depth});
  const auto dot = [](const auto& u, const auto& v) { return cf::sum<1>(u.tensor * v.tensor); };
  bench.time(dot(a, b) * cf::rsqrt(dot(a, a) * dot(b, b)), [&](Index i) {
    const auto host_dot = [&](const auto& u, const auto& v) {
      return host::sum(depth, [&](Index k) { return u(i, k) * v(i, k); });
    };
    return host_dot(a, b) / std::sqrt(host_dot(a, a) * host_dot(b, b));
  });
}

}  // namespace

std::vector<Case> cases() {
  return {
      {"scaled_softmax", {.gpu = "90% of copy"}, scaled_softmax},
      {"softmax/131072", {.gpu = "1.2x pytorch"}, [](Bench& b) { softmax(b, 131072); }},
      {"residual_layer_norm", {.gpu = "95% of copy"}, residual_layer_norm},
      {"softmax/3", memory_bound, [](Bench& b) { softmax(b, 3); }},
      {"softmax/10", memory_bound, [](Bench& b) { softmax(b, 10); }},
      {"softmax/49", memory_bound, [](Bench& b) { softmax(b, 49); }},
      {"softmax/1000", memory_bound, [](Bench& b) { softmax(b, 1000); }},
      {"softmax/50257", memory_bound, [](Bench& b) { softmax(b, 50257); }},
      {"column_softmax/64", memory_bound, [](Bench& b) { column_softmax(b, 64); }},
      {"column_softmax/1000", memory_bound, [](Bench& b) { column_softmax(b, 1000); }},
      {"rms_norm", memory_bound, rms_norm},
      {"group_norm", memory_bound, group_norm},
      {"cross_entropy/1000", memory_bound, [](Bench& b) { cross_entropy(b, 1000); }},
      {"cross_entropy/50257", memory_bound, [](Bench& b) { cross_entropy(b, 50257); }},
      {"cosine_similarity", memory_bound, cosine_similarity},
  };
}

}  // namespace bench
