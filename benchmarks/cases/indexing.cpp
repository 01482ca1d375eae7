// Reads through a tensor of indices.
#include <cstdint>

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

}  // namespace

std::vector<Case> cases() {
  return {
      {"take_rows/128", memory_bound, [](Bench& b) { take_rows(b, 128); }},
      {"take_rows/768", memory_bound, [](Bench& b) { take_rows(b, 768); }},
  };
}

}  // namespace bench
