// Broadcasts, slices and the read-only views.
#include <cstdint>

#include "cases/common.hpp"

namespace bench {
namespace {

void add_row(Bench& bench, Index rows, Index columns) {
  const auto x = bench.input<float>({bench.scaled(rows), columns});
  const auto row = bench.input<float>({columns});
  bench.time(x.tensor + row.tensor, [&](Index i, Index j) { return x(i, j) + row(j); });
}

void add_column(Bench& bench, Index rows, Index columns) {
  const auto x = bench.input<float>({bench.scaled(rows), columns});
  const auto column = bench.input<float>({bench.scaled(rows), 1});
  bench.time(x.tensor + column.tensor, [&](Index i, Index j) { return x(i, j) + column(i, 0); });
}

/// Drops `margin` columns on each side.
template <Element T>
void slice(Bench& bench, Index margin) {
  const Index rows = bench.scaled(side * Index{sizeof(float) / sizeof(T)});
  const auto x = bench.input<T>({rows, side});
  bench.set_bytes_read(rows * (side - 2 * margin) * Index{sizeof(T)});
  bench.time(2 * cf::slice<1>(x.tensor, margin, side - margin),
             [&](Index i, Index j) { return 2 * x(i, j + margin); });
}

/// Every cache line of the input has to be read, so all of it counts.
void every_other_column(Bench& bench) {
  const auto x = bench.input<float>({bench.scaled(side), side});
  bench.time(2 * cf::slice<1>(x.tensor, 0, side, 2),
             [&](Index i, Index j) { return 2 * x(i, 2 * j); });
}

void write_misaligned(Bench& bench) {
  const Index rows = bench.scaled(side);
  auto y = bench.input<float>({rows, side});
  const auto x = bench.input<float>({rows, side - 2});
  bench.set_bytes_read(x.host.size() * Index{sizeof(float)});
  auto interior = cf::slice<1>(y.tensor, 1, side - 1);
  bench.expect(interior, [&](Index i, Index j) { return 2 * x(i, j); });
  bench.time([&] { interior = 2 * x.tensor; });
}

void stencil(Bench& bench) {
  const Index rows = bench.scaled(side);
  const auto u = bench.input<float>({rows, side});
  const auto shifted = [&](Index down, Index right) {
    return cf::slice<1>(cf::slice<0>(u.tensor, down, rows - 2 + down), right, side - 2 + right);
  };
  bench.time(shifted(0, 1) + shifted(2, 1) + shifted(1, 0) + shifted(1, 2) - 4 * shifted(1, 1),
             [&](Index i, Index j) {
               return u(i, j + 1) + u(i + 2, j + 1) + u(i + 1, j) + u(i + 1, j + 2) -
                      4 * u(i + 1, j + 1);
             });
}

void pad(Bench& bench) {
  const auto x = bench.input<float>({bench.scaled(side), side});
  bench.time(cf::pad<1>(x.tensor, 1, 2),
             [&](Index i, Index j) { return j >= 1 && j <= side ? x(i, j - 1) : 0; });
}

void concat(Bench& bench) {
  constexpr Index left = side / 2;
  const auto a = bench.input<float>({bench.scaled(side), left});
  const auto b = bench.input<float>({bench.scaled(side), side - left});
  bench.time(cf::concat<1>(a.tensor, b.tensor),
             [&](Index i, Index j) { return j < left ? a(i, j) : b(i, j - left); });
}

void roll(Bench& bench) {
  const auto x = bench.input<float>({bench.scaled(side), side});
  bench.time(cf::roll<1>(x.tensor, 3),
             [&](Index i, Index j) { return x(i, (j + side - 3) % side); });
}

}  // namespace

std::vector<Case> cases() {
  return {
      {"add/row", near_copy, [](Bench& b) { add_row(b, side, side); }},
      {"add/odd_row", near_copy, [](Bench& b) { add_row(b, side - 1, side - 3); }},
      {"add/row_of_3", near_copy, [](Bench& b) { add_row(b, large / 3, 3); }},
      {"add/column", near_copy, [](Bench& b) { add_column(b, side, side); }},
      {"add/odd_column", near_copy, [](Bench& b) { add_column(b, side - 1, side - 3); }},
      {"add/column_to_3", near_copy, [](Bench& b) { add_column(b, large / 3, 3); }},
      {"aligned_slice", near_copy, [](Bench& b) { slice<float>(b, 64); }},
      {"misaligned_slice/float", near_copy, [](Bench& b) { slice<float>(b, 1); }},
      {"misaligned_slice/half", near_copy, [](Bench& b) { slice<cf::half>(b, 1); }},
      {"misaligned_slice/uint8", near_copy, [](Bench& b) { slice<std::uint8_t>(b, 1); }},
      {"every_other_column", near_copy, every_other_column},
      {"write_misaligned", near_copy, write_misaligned},
      {"stencil", near_copy, stencil},
      {"pad", near_copy, pad},
      {"concat", near_copy, concat},
      {"roll", near_copy, roll},
  };
}

}  // namespace bench
