// Quantised tensors, against Arm Compute Library's arithmetic done on the host.
#include <algorithm>
#include <clfuse/clfuse.hpp>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/catch.hpp"
#include "support/context.hpp"

namespace {

namespace cf = clfuse;
using Catch::Matchers::ContainsSubstring;
using test::context;

template <class T>
std::vector<T> scattered(std::size_t count) {
  std::vector<T> values(count);
  for (std::size_t at = 0; at < count; ++at)
    values[at] = static_cast<T>(at * at * 37 + at * 101 + at / 251 + 13);
  return values;
}

int rescaled(int sum, float multiplier) {
  int exponent = 0;
  const long double fraction = std::frexp(multiplier, &exponent);
  const long double high = std::floor(std::ldexp(sum * fraction, std::max(exponent, 0)) + 0.5L);
  return static_cast<int>(std::round(std::ldexp(high, std::min(exponent, 0))));
}

TEST_CASE("quantize rounds and saturates, and dequantize goes back") {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const cf::Tensor<float, 1> x(context(), {7}, {0.25F, -0.25F, 0.75F, -0.9F, 1e30F, -1e30F, nan});
  const cf::Quantization scheme{.scale = 0.5F, .offset = 10};
  const auto rounded = cf::quantize<std::uint8_t>(x, scheme);
  const auto [away, even, truncated, back] = cf::eval(
      cf::tuple(rounded.values, cf::quantize<std::int8_t, cf::Rounding::to_even>(x, scheme).values,
                cf::quantize<std::int8_t, cf::Rounding::toward_zero>(x, {0.5F, 10}).values,
                cf::dequantize(rounded)));
  CHECK(away.to_vector() == std::vector<std::uint8_t>{11, 9, 12, 8, 255, 0, 0});
  CHECK(even.to_vector() == std::vector<std::int8_t>{10, 10, 12, 8, 127, -128, 0});
  CHECK(truncated.to_vector() == std::vector<std::int8_t>{10, 10, 11, 9, 127, -128, 0});
  CHECK(back.to_vector() == std::vector<float>{0.5, -0.5, 1, -1, 122.5, -5, -5});
}

TEST_CASE("each channel may have its own scale") {
  const cf::Tensor<float, 2> x(context(), {2, 2}, {1, 2, 4, 8});
  const cf::Tensor<float, 1> scales(context(), {2}, {0.5, 4});
  const auto q = cf::eval(cf::quantize<std::int8_t>(x, cf::per_channel<0>(scales)));
  CHECK(q.values.to_vector() == std::vector<std::int8_t>{2, 4, 1, 2});
  CHECK(cf::dequantize(q).to_vector() == x.to_vector());
}

TEST_CASE("requantize rounds twice, as Arm does", "[oclgrind]") {
  const cf::Tensor<int, 1> sums(context(), {8}, {5, -5, -6, 1234, 3, -3, INT32_MAX, INT32_MIN});
  const auto results = [&](float multiplier) {
    return cf::requantize<std::int16_t>(cf::quantized(sums, {multiplier}), {}).values.to_vector();
  };
  using Shorts = std::vector<std::int16_t>;
  CHECK(results(0.25F) == Shorts{2, -1, -2, 309, 1, -1, 32767, -32768});
  CHECK(results(0.1F) == Shorts{1, -1, -1, 123, 0, 0, 32767, -32768});
  CHECK(results(1.5F) == Shorts{8, -7, -9, 1851, 5, -4, 32767, -32768});
  CHECK(results(1e-30F) == Shorts(8));
  CHECK(results(1e30F) == Shorts{32767, -32768, -32768, 32767, 32767, -32768, 32767, -32768});
}

TEST_CASE("a quantised layer is one kernel", "[kernels]") {
  constexpr int m = 9, n = 7, k = 20;
  const auto a = scattered<std::uint8_t>(m * k), b = scattered<std::uint8_t>(k * n);
  const std::vector<int> bias{0, 500, -500, 9000, -9000, 1, 70000};
  const auto x = cf::quantized(cf::Tensor<std::uint8_t, 2>(context(), {m, k}, a), {0.02F, 120});
  const auto w = cf::quantized(cf::Tensor<std::uint8_t, 2>(context(), {k, n}, b), {0.003F, 131});
  const auto y =
      cf::requantize<std::uint8_t>(cf::matmul(x, w) + cf::Tensor<int, 1>(context(), {n}, bias),
                                   {0.02F, 60}, {cf::Activation::lu_bounded_relu, 2, -1});
  STATIC_REQUIRE(cf::kernel_count<decltype(y.values)> == 1);

  std::vector<std::uint8_t> expected;
  for (int at = 0; at < m * n; ++at) {
    int sum = bias[at % n];
    for (int i = 0; i < k; ++i) sum += (a[at / n * k + i] - 120) * (b[i * n + at % n] - 131);
    expected.push_back(std::clamp(rescaled(sum, 0.02F * 0.003F / 0.02F) + 60, 10, 160));
  }
  CHECK(y.values.to_vector() == expected);
}

TEST_CASE("a quantised convolution pads with real zeros, and scales each output") {
  constexpr int side = 4, inputs = 3, outputs = 6;
  const auto image = scattered<std::int8_t>(side * side * inputs),
             taps = scattered<std::int8_t>(outputs * 9 * inputs);
  const std::vector<float> scales{0.001F, 0.002F, 0.0007F, 0.01F, 0.0001F, 0.003F};
  const auto x = cf::quantized(
      cf::Tensor<std::int8_t, 4>(context(), {1, side, side, inputs}, image), {0.05F, -7});
  const auto w =
      cf::quantized(cf::Tensor<std::int8_t, 4>(context(), {outputs, 3, 3, inputs}, taps),
                    cf::per_channel<0>(cf::Tensor<float, 1>(context(), {outputs}, scales)));
  const auto y = cf::requantize<std::int8_t>(cf::conv2d(x, w, {.padding = {1, 1, 1, 1}}),
                                             {0.03F, -20}, {cf::Activation::relu});
  STATIC_REQUIRE(cf::kernel_count<decltype(y.values)> == 1);

  std::vector<std::int8_t> expected;
  for (int at = 0; at < side * side * outputs; ++at) {
    const int output = at % outputs;
    int sum = 0;
    for (int tap = 0; tap < 9 * inputs; ++tap) {
      const int row = at / outputs / side + tap / inputs / 3 - 1,
                column = at / outputs % side + tap / inputs % 3 - 1;
      if (std::min(row, column) < 0 || std::max(row, column) >= side) continue;
      sum += (image[(row * side + column) * inputs + tap % inputs] + 7) *
             taps[output * 9 * inputs + tap];
    }
    expected.push_back(std::clamp(rescaled(sum, 0.05F * scales[output] / 0.03F) - 20, -20, 127));
  }
  CHECK(y.values.to_vector() == expected);
}

/// Checks `product` of 8-bit values against that of the same in 16 bits, which no units take.
void check_on_units(const auto& x, const auto& w, const auto& product) {
  if (context().device().matrix_units == cf::MatrixUnits::none) return;
  const auto widened = [](const auto& q) {
    return cf::quantized(cf::cast<std::int16_t>(q.values), q.quantization);
  };
  const auto expected = cf::eval(product(widened(x), widened(w)).values);
  auto sums = cf::eval(product(x, w).values);
  CHECK_THAT(cf::explain(product(x, w).values),
             ContainsSubstring("emulated product") || ContainsSubstring("mma product"));
  CHECK(sums.to_vector() == expected.to_vector());

  // Constant weights keep their 8 bits too, and their sums are found only once.
  auto layer = cf::record(context(), [&] {
    sums = product(x, cf::quantized(cf::constant(w.values), w.quantization)).values;
  });
  const auto launches = [](const auto& work) {
    const auto before = context().stats().launches;
    work();
    return context().stats().launches - before;
  };
  const auto eager = launches([&] { sums = product(x, w).values; });
  sums = 0;
  layer.run();
  const auto recorded = launches([&] { layer.run(); });
  CHECK(recorded > 1);
  CHECK(recorded < eager);
  CHECK(sums.to_vector() == expected.to_vector());
}

template <class T, int Rank>
cf::Tensor<T, Rank> scattered_tensor(std::integral auto... extents) {
  return {context(), {extents...}, scattered<T>((extents * ...) + 0U)};
}

TEST_CASE("a large quantised product takes its offsets off afterwards, for matrix units",
          "[units]") {
  // The second offset is beyond 8 bits, and makes the sums wrap round.
  check_on_units(cf::quantized(scattered_tensor<std::uint8_t, 2>(500, 528), {1, 120}),
                 cf::quantized(scattered_tensor<std::int8_t, 2>(528, 400), {1, -900'001}),
                 [](const auto& a, const auto& b) { return cf::matmul(a, b); });
  check_on_units(
      cf::quantized(scattered_tensor<std::int8_t, 4>(3, 41, 25, 128), {1, -7}),
      cf::quantized(scattered_tensor<std::uint8_t, 4>(128, 3, 3, 64), {1, 131}),
      [](const auto& x, const auto& w) {
        return cf::conv2d(x, w, {.stride = {2, 1}, .padding = {1, 2, 0, 1}, .groups = 2});
      });
}

TEST_CASE("a bad quantisation is refused") {
  const cf::Tensor<std::int8_t, 2> q(context(), {2, 3}, cf::deferred);
  const cf::Tensor<float, 1> scales(context(), {3}, cf::deferred);
  for (const float scale : {0.0F, -1.0F, INFINITY, NAN})
    CHECK_THROWS_WITH(cf::quantized(q, {scale}), ContainsSubstring("finite and above 0"));
  CHECK_THROWS_WITH(cf::quantized(q, {1, INT32_MIN}), ContainsSubstring("offset"));
  CHECK_THROWS_WITH(cf::quantized(q, cf::per_channel<0>(scales)),
                    ContainsSubstring("got 3 for axis 0 of [2, 3]"));
  CHECK_THROWS_WITH(cf::requantize<std::int8_t>(cf::quantized(q, {}), {}, {cf::Activation::elu}),
                    ContainsSubstring("kinds of relu"));
}

}  // namespace
