// Products of each format and layout that matrix units take. Without units they run portably.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>

#include "support/host_products.hpp"
#include "support/schedules.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Catch::Matchers::ContainsSubstring;

constexpr auto product = [](const auto& a, const auto& b) { return matmul(a, b); };

/// From -1 to 1, so that even bfloat16 holds the sums of a few hundred products.
template <int Rank, cf::Element T = cf::half>
Twin<T, Rank> signs(const Dims& shape) {
  return Twin<T, Rank>(Random(count_of(shape)).integers(shape, -1, 1));
}

TEST_CASE("Aligned halves are copied as boxes, with ragged edges", "[units][oclgrind]") {
  Given(signs<3>({2, 19, 200}), signs<2>({200, 24})).check(product);
}

TEST_CASE("Both factors may lie either way, and results too", "[units]") {
  Given(signs<3, cf::bfloat16>({2, 136, 152}), signs<3, cf::bfloat16>({2, 104, 136}))
      .check([](const auto& a, const auto& b) { return matmul(transpose(a), transpose(b)); });
}

TEST_CASE("Odd halves pass through registers, with work before and after", "[units]") {
  Given(signs<2>({71, 77}), signs<2>({77, 45}), signs<1>({45}))
      .check_kernels<1>([](const auto& a, const auto& b, const auto& bias) {
        return relu(matmul(a + 1, b) + bias);
      });
}

TEST_CASE("A convolution of halves copies its windows", "[units]") {
  Given(signs<4>({2, 9, 7, 24}), signs<4>({40, 3, 3, 24})).check([](const auto& x, const auto& w) {
    return conv2d(x, w, cf::ConvOptions{.stride = {2, 1}, .padding = {1, 2, 0, 1}});
  });
}

TEST_CASE("A first layer's three channels are stored as four, in pairs of pixels", "[units]") {
  if (context().device().matrix_units == cf::MatrixUnits::none) return;
  const auto x = signs<4>({1, 289, 283, 3}), w = signs<4>({8, 7, 7, 3});
  const cf::ConvOptions options{.stride = 2, .padding = {3, 3, 2, 1}};
  CHECK_THAT(explain(conv2d(x.device, w.device, options)),
             ContainsSubstring("half[1, 293, 288, 1, 4]") && ContainsSubstring("COPIED 3"));
  CHECK_THAT(download(conv2d(x.device, w.device, options)),
             equals(conv2d(x.host, w.host, options)));
}

TEST_CASE("Bytes of mixed signs sum in 32 bits", "[units]") {
  Random random(1);
  Given(Twin<std::int8_t, 2>(random.integers({70, 144}, -128, 127)),
        Twin<std::uint8_t, 2>(random.integers({144, 37}, 0, 255)))
      .check(product);
}

TEST_CASE("A factor that is slow to stage is stored first, with whole vectors", "[units]") {
  if (context().device().matrix_units == cf::MatrixUnits::none) return;
  const auto a = signs<2>({2048, 1023}), b = signs<2>({1023, 4096});
  CHECK_THAT(explain(matmul(a.device, b.device)), ContainsSubstring("as a dense, aligned tensor"));
  if (context().device().is_cpu) return;  // Emulation would take minutes.
  const cf::Tensor<cf::half, 2> result = matmul(a.device, b.device);
  CHECK_THAT(download(slice<1>(result, -2, 4096)),
             equals(matmul(a.host, slice<1>(b.host, -2, 4096))));
}

/// The largest error, as a share of the sum of the magnitudes of an element's terms.
double error_of(const HostArray& a, const HostArray& b, const cf::Context& ctx) {
  const auto magnitudes = [](const HostArray& x) {
    return map(x, [](double value) { return std::abs(value); });
  };
  const HostArray result = download(matmul(upload<float, 2>(a, ctx), upload<float, 2>(b, ctx)));
  return std::ranges::max(
      (magnitudes(result - matmul(a, b)) / matmul(magnitudes(a), magnitudes(b))).values);
}

TEST_CASE("Floats keep their accuracy on the units", "[units]") {
  Random random(2);
  const auto scaled = [&](const Dims& shape, int low, int high) {
    return zip(random.reals(shape, 0.5, 1), random.integers(shape, low, high),
               [](double x, double exponent) -> double {
                 return static_cast<float>(std::ldexp(x, static_cast<int>(exponent)));
               });
  };
  const Dims lhs{24, 1024}, rhs{1024, 20};
  // As a plain sum of 1024 terms of one sign may be off, which truncation would exceed.
  const double bound = 16 * FLT_EPSILON;
  CHECK(error_of(scaled(lhs, 0, 0), scaled(rhs, 0, 0), context()) < bound);
  CHECK(error_of(scaled(lhs, -40, 40), scaled(rhs, -40, 40), context()) < bound);
  CHECK(error_of(scaled(lhs, -140, -120), scaled(rhs, 80, 100), context()) < bound);
  CHECK(error_of(scaled(lhs, 110, 128), scaled(rhs, -40, -20), context()) < bound);

  const Twin<float, 2> x(scaled(lhs, -100, 90));
  const Twin<float, 2> picks(
      tabulate(rhs, [](const Dims& at) { return at[0] == 7 * at[1] ? 1 : 0; }));
  Given(x, picks).check(product);

  const Twin<float, 2> a(
      with_element(with_element(factor<2>(lhs).host, {5, 3}, infinity), {6, 9}, NAN));
  Given(a, Twin<float, 2>(with_element(factor<2>(rhs).host, {3, 2}, -infinity))).check(product);
}

TEST_CASE("TF32 is an option, and coarser", "[units]") {
  const cf::Context coarse({.tf32 = true});
  if (coarse.device().matrix_units == cf::MatrixUnits::none) return;
  Random random(3);
  const double error =
      error_of(random.reals({24, 96}, 0.5, 1), random.reals({96, 20}, 0.5, 1), coarse);
  CHECK(error < 0x1p-9);
  CHECK(error > 0x1p-16);
  const HostArray a = factor<2>({16, 32}).host, b = factor<2>({32, 16}).host;
  CHECK_THAT(download(matmul(upload<int, 2>(a, coarse), upload<float, 2>(b, coarse))),
             equals(matmul(a, b)));
}

TEST_CASE("Native half arithmetic is an option") {
  const cf::Context native({.schedules = cf::Schedules::gpu,
                            .matrix_units = cf::MatrixUnits::none,
                            .native_half = true});
  const HostArray a = signs<2>({37, 50}).host, b = signs<2>({50, 21}).host;
  const auto result = matmul(upload<cf::half, 2>(a, native), upload<cf::half, 2>(b, native));
  CHECK_THAT(explain(result),
             ContainsSubstring(native.device().native_half ? "NATIVE_HALF 1" : "NATIVE_HALF 0"));
  if (native.device().native_half) CHECK_THAT(download(result), equals(matmul(a, b)));
}

TEST_CASE("explain names the path, and an option forces the portable one", "[units]") {
  const auto path_on = [](const cf::Context& ctx) {
    const cf::Tensor<cf::half, 2> x(ctx, {256, 256});
    return explain(matmul(x, x));
  };
  constexpr const char* names[] = {"ed product", "emulated product", " mma product",
                                   "wgmma product"};
  CHECK_THAT(path_on(context()),
             ContainsSubstring(names[static_cast<int>(context().device().matrix_units)]));
  CHECK_THAT(path_on(cf::Context({.matrix_units = cf::MatrixUnits::none})),
             ContainsSubstring("tiled product") || ContainsSubstring("packed product"));
}

}  // namespace
