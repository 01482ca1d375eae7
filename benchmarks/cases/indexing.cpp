// Reads and writes through a tensor of indices, topk, and random numbers.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "cases/common.hpp"

namespace bench {
namespace {

/// An embedding lookup. It takes few of the table's rows, so that caches save it little.
void take_rows(Bench& bench, Index width) {
  const Index table_rows = bench.scaled(4 * large / width);
  const Index taken = table_rows / 8;
  const auto table = bench.input<float>({table_rows, width});
  const auto index = bench.input<std::int64_t>({taken}, {0, static_cast<double>(table_rows)});
  bench.set_bytes_read(taken * (width * Index{sizeof(float)} + Index{sizeof(std::int64_t)}));
  bench.time(cf::take<0>(table.tensor, index.tensor),
             [&](Index i, Index j) { return table(static_cast<Index>(index(i)), j); });
}

/// The gradient of an embedding lookup, added to a copy of a table. Each row gets about eight.
void add_rows(Bench& bench, Index width) {
  const Index count = bench.scaled(large / 4 / width);
  const Index table_rows = count / 8;
  const auto table = bench.input<float>({table_rows, width});
  const auto index = bench.input<std::int64_t>({count}, {0, static_cast<double>(table_rows)});
  const auto rows = bench.input<float>({count, width});
  auto y = bench.output_for(table.tensor);
  bench.expect(y, [&](Index i, Index j) {
    return table(i, j) + host::sum(count, [&](Index k) { return index(k) == i ? rows(k, j) : 0; });
  });
  bench.time([&] {
    y = table.tensor;
    cf::scatter_add<0>(y, index.tensor, rows.tensor);
  });
}

void histogram(Bench& bench, Index bins) {
  const Index count = bench.scaled(large / 4);
  const auto earlier = bench.input<std::int64_t>({bins});
  const auto bin = bench.input<std::int64_t>({count}, {0, static_cast<double>(bins)});
  auto counts = bench.output_for(earlier.tensor);
  bench.expect(counts, [&](Index i) {
    return earlier(i) + host::sum(count, [&](Index k) { return bin(k) == i; });
  });
  bench.time([&] {
    counts = earlier.tensor;
    cf::scatter_add<0>(counts, bin.tensor, 1);
  });
}

void top(Bench& bench, Index count, Index columns) {
  const auto x = bench.input<float>({bench.scaled(large / 4 / columns), columns});
  const auto column_of = [&](Index i, Index place) {
    std::vector<Index> order(columns);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::nth_element(order, order.begin() + place, {},
                             [&](Index j) { return std::pair(-x(i, j), j); });
    return order[place];
  };
  auto values = bench.output_for(cf::slice<1>(x.tensor, 0, count));
  auto indices = bench.output_for(cf::cast<std::int64_t>(values));
  bench.expect(values, [&](Index i, Index place) { return x(i, column_of(i, place)); });
  bench.expect(indices, column_of);
  bench.time([&] { cf::tie(values, indices) = cf::topk<1>(x.tensor, count); });
}

/// The mean of a log-normal variable, whose standard error is far inside the tolerance.
void monte_carlo(Bench& bench) {
  const auto sigma = bench.input<float>({1}, {0.1, 0.15});
  cf::Rng rng(sigma.tensor.context(), 1);
  bench.time(cf::mean(cf::exp(sigma.tensor * cf::normal(rng, bench.scaled(large)))),
             [&] { return std::exp(host::square(sigma(0)) / 2); });
}

}  // namespace

std::vector<Case> cases() {
  return {
      {"take_rows/128", memory_bound, [](Bench& b) { take_rows(b, 128); }},
      {"take_rows/768", memory_bound, [](Bench& b) { take_rows(b, 768); }},
      {"add_rows/768", {}, [](Bench& b) { add_rows(b, 768); }},
      {"histogram/256", {}, [](Bench& b) { histogram(b, 256); }},
      {"top_8/of_50257", {}, [](Bench& b) { top(b, 8, 50257); }},
      {"top_2/of_64", {}, [](Bench& b) { top(b, 2, 64); }},
      {"monte_carlo", {}, monte_carlo},
  };
}

}  // namespace bench
