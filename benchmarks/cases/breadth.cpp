// The operators that no other family times, each tiny, medium and large, on extents that no
// schedule was made for.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "cases/products.hpp"

namespace bench {
namespace {

struct Size {
  const char* name;
  Index rows, columns;
};

constexpr Size sizes[] = {{"tiny", 37, 111}, {"medium", 1001, 999}, {"large", 8003, 4099}};
constexpr Range inside_one{0.1, 0.9};

template <Element T = float>
Input<T, 2> matrix(Bench& bench, const Size& size, Range range = inside_one) {
  return bench.input<T>({size.rows > 2000 ? bench.scaled(size.rows) : size.rows, size.columns},
                        range);
}

/// An image with about as many elements.
Input<float, 4> image(Bench& bench, const Size& size, Index channels) {
  const auto side = static_cast<Index>(std::sqrt(size.rows * size.columns / channels / 4)) | 1;
  return bench.input<float>({size.rows > 2000 ? bench.scaled(4) : 4, side, side, channels});
}

/// `function` takes tensors as well as numbers.
template <Element T = float>
auto elementwise(auto function) {
  return [=](Bench& bench, const Size& size) {
    const auto a = matrix<T>(bench, size), b = matrix<T>(bench, size);
    bench.time(function(a.tensor, b.tensor),
               [&](Index i, Index j) { return function(a(i, j), b(i, j)); });
  };
}

/// `reference` gets a row's length and its elements.
auto of_rows(auto function, auto reference) {
  return [=](Bench& bench, const Size& size) {
    const auto x = matrix(bench, size);
    bench.time(function(x.tensor),
               [&](Index i) { return reference(size.columns, [&](Index j) { return x(i, j); }); });
  };
}

void flip(Bench& bench, const Size& size) {
  const auto x = matrix(bench, size);
  bench.time(cf::flip<1>(x.tensor), [&](Index i, Index j) { return x(i, size.columns - 1 - j); });
}

void to_bytes(Bench& bench, const Size& size) {
  const auto x = matrix(bench, size, {0, 255});
  bench.time(cf::cast<std::uint8_t>(x.tensor),
             [&](Index i, Index j) { return std::trunc(x(i, j)); });
}

void integer_mod(Bench& bench, const Size& size) {
  const auto a = matrix<std::int64_t>(bench, size, {0, 100000}),
             b = matrix<std::int64_t>(bench, size, {1, 99});
  bench.time(cf::mod(a.tensor, b.tensor),
             [&](Index i, Index j) { return std::fmod(a(i, j), b(i, j)); });
}

void cummax(Bench& bench, const Size& size) {
  const auto x = matrix(bench, size);
  bench.time(cf::cummax<1>(x.tensor), [&](Index i, Index j) {
    return x(i, host::argmax(j + 1, [&](Index k) { return x(i, k); }));
  });
}

void log_softmax(Bench& bench, const Size& size) {
  const auto x = matrix<cf::bfloat16>(bench, size);
  bench.time(cf::log_softmax<1>(x.tensor), [&](Index i, Index j) {
    return x(i, j) - host::logsumexp(size.columns, [&](Index k) { return x(i, k); });
  });
}

void take_along(Bench& bench, const Size& size) {
  const auto x = matrix(bench, size);
  const auto places = matrix<std::int64_t>(bench, size, {0, static_cast<double>(size.columns)});
  bench.time(cf::take_along<1>(x.tensor, places.tensor),
             [&](Index i, Index j) { return x(i, static_cast<Index>(places(i, j))); });
}

void sort(Bench& bench, const Size& size) {
  const auto x = matrix(bench, size);
  auto values = bench.output_for(x.tensor);
  auto indices = bench.output_for(cf::cast<std::int64_t>(values));
  bench.expect(values, [&](Index i, Index place) {
    std::vector<double> row(size.columns);
    for (Index j = 0; j < size.columns; ++j) row[j] = x(i, j);
    std::ranges::nth_element(row, row.begin() + place, std::greater<>());
    return row[place];
  });
  bench.time([&] { cf::tie(values, indices) = cf::topk<1>(x.tensor, size.columns); });
}

void vector_times_matrix(Bench& bench, const Size& size) {
  const auto a = matrix(bench, size);
  const Index rows = a.host.shape[0];
  const auto v = bench.input<float>({rows});
  bench.time(cf::matmul(v.tensor, a.tensor),
             [&](Index j) { return host::sum(rows, [&](Index i) { return v(i) * a(i, j); }); });
}

void small_products(Bench& bench, const Size& size) {
  batched_matmul<float>(bench, size.rows * size.columns / 121, 11, 11, 11);
}

void padded_avg_pool(Bench& bench, const Size& size) {
  const auto x = image(bench, size, 40);
  bench.time(
      cf::avg_pool2d(x.tensor, {.window = 3, .stride = 1, .padding = 1, .count_padding = true}),
      [&](Index n, Index i, Index j, Index c) {
        return host::mean(9, [&](Index k) { return pixel(x, n, i + k / 3 - 1, j + k % 3 - 1, c); });
      });
}

void global_pool(Bench& bench, const Size& size) {
  const auto x = image(bench, size, 200);
  const Index side = x.host.shape[1];
  bench.time(cf::global_max_pool2d(x.tensor), [&](Index n, Index, Index, Index c) {
    const auto at = [&](Index k) { return x(n, k / side, k % side, c); };
    return at(host::argmax(side * side, at));
  });
}

void conv_transpose(Bench& bench, const Size& size) {
  constexpr Index channels = 24;
  const auto x = image(bench, size, channels);
  const auto w = bench.input<float>({channels / 4, 2, 2, channels});
  bench.time(cf::conv_transpose2d(x.tensor, w.tensor, {.stride = 2}),
             [&](Index n, Index i, Index j, Index o) {
               return host::sum(channels, [&](Index c) {
                 return x(n, i / 2, j / 2, c) * w(o, i % 2, j % 2, c);
               });
             });
}

/// PyTorch's product takes only signed bytes, in extents that are multiples of 8.
void quantized_matmul(Bench& bench, const Size& size) {
  constexpr int offset = 60;
  const Size whole{size.name, size.rows, size.columns / 8 * 8};
  const auto x = matrix<std::uint8_t>(bench, whole, {0, 128});
  const auto w = bench.input<std::uint8_t>({whole.columns / 32 * 8, whole.columns}, {0, 128});
  const auto sums = cf::matmul(cf::quantized(x.tensor, {.offset = offset}),
                               cf::quantized(cf::transpose(w.tensor), {.offset = offset}));
  bench.time(cf::cast<std::int64_t>(sums.values), [&](Index i, Index j) {
    return host::sum(whole.columns,
                     [&](Index k) { return (x(i, k) - offset) * (w(j, k) - offset); });
  });
}

}  // namespace

std::vector<Case> cases() {
  using std::atan2, std::fmax, std::log2, std::pow, std::sin, std::sqrt;
  // clang-format off
  const std::pair<const char*, std::function<void(Bench&, const Size&)>> operations[] = {
      {"pow", elementwise([](const auto& a, const auto& b) { return pow(a, b); })},
      {"atan2", elementwise([](const auto& a, const auto& b) { return atan2(a, b); })},
      {"sin_times", elementwise([](const auto& a, const auto& b) { return sin(a) * b; })},
      {"log2_times", elementwise<cf::half>([](const auto& a, const auto& b) { return log2(a) * b; })},
      {"over_sqrt", elementwise<cf::bfloat16>([](const auto& a, const auto& b) { return a / sqrt(b); })},
      {"fmax", elementwise([](const auto& a, const auto& b) { return fmax(a, b); })},
      {"to_bytes", to_bytes},
      {"integer_mod", integer_mod},
      {"flip", flip},
      {"row_var", of_rows([](const auto& x) { return cf::var<1>(x); },
                          [](Index count, auto row) { return host::variance(count, row); })},
      {"row_max", of_rows([](const auto& x) { return cf::max<1>(x); },
                          [](Index count, auto row) { return row(host::argmax(count, row)); })},
      {"row_logsumexp", of_rows([](const auto& x) { return cf::logsumexp<1>(x); },
                                [](Index count, auto row) { return host::logsumexp(count, row); })},
      {"cummax", cummax},
      {"log_softmax", log_softmax},
      {"take_along", take_along},
      {"sort", sort},
      {"vector_times_matrix", vector_times_matrix},
      {"matmul", small_products},
      {"padded_avg_pool", padded_avg_pool},
      {"global_pool", global_pool},
      {"conv_transpose", conv_transpose},
      {"quantized_matmul", quantized_matmul},
  };
  // clang-format on
  std::vector<Case> all;
  for (const auto& [name, run] : operations) {
    for (const Size& size : sizes) {
      all.push_back({std::string(name) + "/sweep_breadth/" + size.name,
                     {.gpu = "70% of pytorch"},
                     [run = run, size](Bench& bench) { run(bench, size); }});
    }
  }
  return all;
}

}  // namespace bench
