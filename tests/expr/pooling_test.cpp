#include <cmath>
#include <concepts>
#include <cstdint>

#include "support/host_products.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Bytes = cf::Tensor<std::int8_t, 4>;
using Halves = cf::Tensor<cf::half, 4>;

static_assert(std::same_as<cf::element_t<decltype(max_pool2d(Bytes()))>, std::int8_t>);
static_assert(std::same_as<cf::element_t<decltype(avg_pool2d(Bytes()))>, float>);
static_assert(std::same_as<cf::element_t<decltype(avg_pool2d(Halves()))>, cf::half>);

/// On `image`, rounding up adds a row of windows, but no column: it would start in the padding.
constexpr cf::PoolOptions overhanging{
    .window = {3, 2}, .stride = {2, 3}, .padding = {1, 0, 1, 1}, .ceil_mode = true};
const Dims image{2, 8, 6, 5};

/// Negative, so that padding with 0 would show in a maximum.
HostArray negative_pixels() { return Random(1).integers(image, -128, -1); }

TEST_CASE("Max pooling ignores its padding, and passes NaN on", "[kernels][oclgrind]") {
  const HostArray infinite = pad<3>(slice<3>(negative_pixels(), 0, 4), 0, 1, -infinity);
  const Twin<float, 4> x(with_element(infinite, {0, 3, 1, 2}, NAN));
  for (const cf::PoolOptions& options : {overhanging, cf::PoolOptions{.window = {3, 4}}}) {
    Given(x).check_kernels<1>([&](const auto& a) { return max_pool2d(a, options); });
  }
}

TEST_CASE("An average counts padding if asked, but never an overhang", "[kernels][oclgrind]") {
  const Twin<float, 4> x(negative_pixels());
  cf::PoolOptions options = overhanging;
  options.count_padding = GENERATE(false, true);
  Given(x).check_kernels<1>([&](const auto& a) { return avg_pool2d(a, options); }, float_tolerance);
}

TEST_CASE("Pooling of integers") {
  const Twin<std::int8_t, 4> x(negative_pixels());
  Given(x).check([](const auto& a) { return max_pool2d(a, overhanging); });
  Given(x).check([](const auto& a) { return avg_pool2d(a); });
}

TEST_CASE("An average of halves may have a sum that half cannot hold") {
  const Twin<cf::half, 4> x(negative_pixels() * 256);
  Given(x).check([](const auto& a) { return avg_pool2d(a); });
}

TEST_CASE("Global pooling") {
  const Twin<float, 4> x(negative_pixels());
  const cf::PoolOptions everything{.window = {image[1], image[2]}};
  CHECK_THAT(
      download(global_max_pool2d(x.device) + global_avg_pool2d(x.device)),
      equals(max_pool2d(x.host, everything) + avg_pool2d(x.host, everything), float_tolerance));
}

}  // namespace
