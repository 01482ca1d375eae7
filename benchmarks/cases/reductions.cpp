// Reductions over all axes, one axis, and a broadcast.
#include <cmath>

#include "cases/common.hpp"

namespace bench {
namespace {

void squared_distance(Bench& bench) {
  const Index n = bench.scaled(large);
  const auto a = bench.input<float>({n});
  const auto b = bench.input<float>({n});
  bench.time(cf::sum(cf::square(a.tensor - b.tensor)),
             [&] { return host::sum(n, [&](Index i) { return host::square(a(i) - b(i)); }); });
}

void sum(Bench& bench) {
  const Index n = bench.scaled(large);
  const auto x = bench.input<float>({n}, positive);
  bench.time(cf::sum(x.tensor), [&] { return host::sum(n, x); });
}

void argmax(Bench& bench) {
  const Index n = bench.scaled(large);
  const auto x = bench.input<float>({n});
  bench.time(cf::argmax(x.tensor), [&] { return host::argmax(n, x); });
}

void mean_and_variance(Bench& bench) {
  const Index n = bench.scaled(large);
  const auto x = bench.input<float>({n}, positive);
  auto mean = bench.output_for(cf::mean(x.tensor));
  auto variance = bench.output_for(cf::var(x.tensor));
  bench.expect(mean, [&] { return host::mean(n, x); });
  bench.expect(variance, [&] { return host::variance(n, x); });
  bench.time([&] { cf::tie(mean, variance) = cf::tuple(cf::mean(x.tensor), cf::var(x.tensor)); });
}

void row_sum(Bench& bench, Index columns) {
  const auto x = bench.input<float>({bench.scaled(large / columns), columns}, positive);
  bench.time(cf::sum<1>(x.tensor),
             [&](Index i) { return host::sum(columns, [&](Index j) { return x(i, j); }); });
}

void row_argmax(Bench& bench, Index columns) {
  const auto x = bench.input<float>({bench.scaled(large / columns), columns});
  bench.time(cf::argmax<1>(x.tensor),
             [&](Index i) { return host::argmax(columns, [&](Index j) { return x(i, j); }); });
}

void column_sum(Bench& bench, Index columns) {
  const Index rows = bench.scaled(large / columns);
  const auto x = bench.input<float>({rows, columns}, positive);
  bench.time(cf::sum<0>(x.tensor),
             [&](Index j) { return host::sum(rows, [&](Index i) { return x(i, j); }); });
}

void middle_sum(Bench& bench) {
  constexpr Index middle = 512;
  const auto x = bench.input<float>({bench.scaled(256), middle, 512}, positive);
  bench.time(cf::sum<1>(x.tensor), [&](Index i, Index k) {
    return host::sum(middle, [&](Index j) { return x(i, j, k); });
  });
}

void pairwise_distances(Bench& bench) {
  constexpr Index points = 4096;
  constexpr Index depth = 64;
  const auto p = bench.input<float>({bench.scaled(points), depth});
  const auto q = bench.input<float>({points, depth});
  bench.time(cf::sqrt(cf::sum<-1>(cf::square(cf::unsqueeze<1>(p.tensor) - q.tensor))),
             [&](Index i, Index j) {
               return std::sqrt(
                   host::sum(depth, [&](Index k) { return host::square(p(i, k) - q(j, k)); }));
             });
}

void n_body(Bench& bench) {
  constexpr float softening = 0.01f;
  const Index n = bench.scaled(16384);
  const auto position = bench.input<float>({n, 3});
  const auto mass = bench.input<float>({n, 1}, positive);

  const auto offset = position.tensor - cf::unsqueeze<1>(position.tensor);
  const auto inverse = cf::rsqrt(cf::sum<-1>(cf::square(offset), cf::keepdims) + softening);
  const auto cubed = cf::let(inverse, [](const auto& v) { return v * v * v; });
  bench.time(cf::sum<1>(offset * (mass.tensor * cubed)), [&](Index i, Index axis) {
    return host::sum(n, [&](Index j) {
      const auto along = [&](Index k) { return position(j, k) - position(i, k); };
      const double squared = host::sum(3, [&](Index k) { return host::square(along(k)); });
      return along(axis) * mass(j, 0) / std::pow(squared + softening, 1.5);
    });
  });
}

}  // namespace

std::vector<Case> cases() {
  constexpr Target streaming{.gpu = memory_bound.gpu, .cpu = cpu_streaming};
  constexpr Target compute_bound{.gpu = "2x pytorch"};
  return {
      {"squared_distance", {.gpu = "97% of copy", .cpu = cpu_streaming}, squared_distance},
      {"sum", streaming, sum},
      {"argmax", memory_bound, argmax},
      {"mean_and_variance", memory_bound, mean_and_variance},
      {"row_sum/3", streaming, [](Bench& b) { row_sum(b, 3); }},
      {"row_sum/10", streaming, [](Bench& b) { row_sum(b, 10); }},
      {"row_sum/49", streaming, [](Bench& b) { row_sum(b, 49); }},
      {"row_sum/1000", streaming, [](Bench& b) { row_sum(b, 1000); }},
      {"row_sum/50257", streaming, [](Bench& b) { row_sum(b, 50257); }},
      {"row_sum/few_long", streaming, [](Bench& b) { row_sum(b, large / 8); }},
      {"row_argmax/1000", memory_bound, [](Bench& b) { row_argmax(b, 1000); }},
      {"column_sum/8192", streaming, [](Bench& b) { column_sum(b, side); }},
      {"column_sum/1001", streaming, [](Bench& b) { column_sum(b, 1001); }},
      {"column_sum/64", streaming, [](Bench& b) { column_sum(b, 64); }},
      {"middle_sum", memory_bound, middle_sum},
      {"pairwise_distances", compute_bound, pairwise_distances},
      {"n_body", compute_bound, n_body},
  };
}

}  // namespace bench
