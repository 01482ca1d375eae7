#include <cmath>
#include <concepts>
#include <cstdint>
#include <vector>

#include "support/host_products.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using cf::Sampling;

constexpr auto nearest = cf::Interpolation::nearest;

template <class Options = cf::ResizeOptions, cf::Element T>
void check_resize(const Twin<T, 4>& x, int height, int width, const Options& options,
                  double tolerance = 0) {
  CAPTURE(height, width, options.sampling, options.align_corners);
  Given(x).template check_kernels<1>(
      [&](const auto& a) { return resize(a, height, width, options); }, tolerance);
}

HostArray image() { return Random(1).reals({2, 6, 11, 3}, 0, 1); }

TEST_CASE("Nearest resizing copies pixels, and a NaN stays in its own", "[kernels][oclgrind]") {
  const Twin<float, 4> x(with_element(image(), {0, 2, 2, 1}, NAN));
  for (const Sampling sampling : {Sampling::by_mode, Sampling::half_pixel, Sampling::top_left}) {
    check_resize(x, 13, 5, cf::NearestOptions{.mode = nearest, .sampling = sampling});
  }
  check_resize(x, 13, 5, cf::NearestOptions{.mode = nearest, .align_corners = true});
}

TEST_CASE("Bilinear resizing, up and down", "[kernels][oclgrind]") {
  const Twin<float, 4> x(image());
  for (const Sampling sampling : {Sampling::by_mode, Sampling::half_pixel, Sampling::top_left}) {
    check_resize(x, 13, 5, {.sampling = sampling}, float_tolerance);
  }
  check_resize(x, 13, 5, {.align_corners = true}, float_tolerance);
}

TEST_CASE("Aligned corners of a single row are the first row") {
  check_resize(Twin<float, 4>(image()), 1, 21, {.align_corners = true}, float_tolerance);
}

TEST_CASE("Antialiasing widens the filter only where the image shrinks", "[kernels][oclgrind]") {
  check_resize(Twin<float, 4>(image()), 13, 4, cf::AntialiasOptions{.antialias = true},
               float_tolerance);
}

TEST_CASE("Nearest resizing keeps integers exact") {
  const cf::Tensor<int, 4> x(context(), {1, 1, 2, 1}, {16777217, 123456789});
  CHECK(resize(x, 1, 3, {.mode = nearest}).to_vector() ==
        std::vector{16777217, 16777217, 123456789});
}

TEST_CASE("Blended integers are float") {
  const Twin<std::uint8_t, 4> x(Random(2).integers({1, 4, 8, 3}, 0, 255));
  static_assert(std::same_as<cf::element_t<decltype(resize(x.device, 1, 1))>, float>);
  check_resize(x, 8, 4, {});
}

}  // namespace
