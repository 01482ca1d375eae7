// Running sums along each kind of axis.
#include "cases/common.hpp"

namespace bench {
namespace {

void cumsum(Bench& bench) {
  const auto x = bench.input<float>({bench.scaled(large)}, positive);
  bench.time(cf::cumsum<0>(x.tensor), [&](Index i) { return host::sum(i + 1, x); });
}

void row_cumsum(Bench& bench, Index columns) {
  const auto x = bench.input<float>({bench.scaled(large / columns), columns}, positive);
  bench.time(cf::cumsum<1>(x.tensor),
             [&](Index i, Index j) { return host::sum(j + 1, [&](Index k) { return x(i, k); }); });
}

void column_cumsum(Bench& bench) {
  const auto x = bench.input<float>({bench.scaled(side), side}, positive);
  bench.time(cf::cumsum<0>(x.tensor),
             [&](Index i, Index j) { return host::sum(i + 1, [&](Index k) { return x(k, j); }); });
}

}  // namespace

std::vector<Case> cases() {
  return {
      {"cumsum/flat", memory_bound, cumsum},
      {"cumsum/rows_of_49", memory_bound, [](Bench& b) { row_cumsum(b, 49); }},
      {"cumsum/rows_of_8192", memory_bound, [](Bench& b) { row_cumsum(b, side); }},
      {"column_cumsum", memory_bound, column_cumsum},
  };
}

}  // namespace bench
