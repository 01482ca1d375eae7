// Transposes and other changes of layout.
#include <array>
#include <cstdint>
#include <tuple>

#include "cases/common.hpp"

namespace bench {
namespace {

void transpose_add(Bench& bench) {
  const auto a = bench.input<float>({bench.scaled(side), side});
  const auto b = bench.input<float>({side, bench.scaled(side)});
  bench.time(b.tensor + cf::transpose(a.tensor),
             [&](Index i, Index j) { return b(i, j) + a(j, i); });
}

template <Element T>
void transpose(Bench& bench, Index rows, Index columns) {
  const auto x = bench.input<T>({bench.scaled(rows), columns});
  bench.time(cf::transpose(x.tensor), [&](Index i, Index j) { return x(j, i); });
}

template <int... Axes>
void permute(Bench& bench, const Index (&shape)[sizeof...(Axes)]) {
  const auto x = bench.input<float>(shape);
  bench.time(cf::permute<Axes...>(x.tensor), [&](auto... index) {
    std::array<Index, sizeof...(Axes)> source{};
    ((source[Axes] = index), ...);
    return std::apply(x, source);
  });
}

}  // namespace

std::vector<Case> cases() {
  return {
      {"transpose_add", {.gpu = "95% of copy"}, transpose_add},
      {"transpose/float", near_copy, [](Bench& b) { transpose<float>(b, side, side); }},
      {"transpose/odd", near_copy, [](Bench& b) { transpose<float>(b, side - 1, side - 3); }},
      {"transpose/odd_oblong", near_copy, [](Bench& b) { transpose<float>(b, 67'001, 1001); }},
      {"transpose/half", near_copy, [](Bench& b) { transpose<cf::half>(b, 2 * side, side); }},
      {"transpose/uint8", near_copy,
       [](Bench& b) { transpose<std::uint8_t>(b, 2 * side, 2 * side); }},
      {"nchw_to_nhwc/64_channels", near_copy,
       [](Bench& b) {
         permute<0, 2, 3, 1>(b, {b.scaled(256), 64, 56, 56});
       }},
      {"nchw_to_nhwc/3_channels", near_copy,
       [](Bench& b) {
         permute<0, 2, 3, 1>(b, {b.scaled(384), 3, 224, 224});
       }},
      {"nhwc_to_nchw/64_channels", near_copy,
       [](Bench& b) {
         permute<0, 3, 1, 2>(b, {b.scaled(256), 56, 56, 64});
       }},
      {"nhwc_to_nchw/3_channels", near_copy,
       [](Bench& b) {
         permute<0, 3, 1, 2>(b, {b.scaled(384), 224, 224, 3});
       }},
      {"split_heads", near_copy,
       [](Bench& b) {
         permute<0, 2, 1, 3>(b, {b.scaled(32), 2048, 16, 64});
       }},
  };
}

}  // namespace bench
