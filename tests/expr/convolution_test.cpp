#include <cmath>
#include <cstdint>

#include "support/host_products.hpp"

namespace {

namespace cf = clfuse;
using namespace test;

void check_conv2d(const Dims& image, const Dims& weights, const cf::ConvOptions& options) {
  const Twin<float, 4> x(with_element(factor<4>(image).host, {0, 2, 0, 0}, NAN));
  Given(x, factor<4>(weights)).check([&](const auto& a, const auto& w) {
    return conv2d(a, w, options);
  });
}

TEST_CASE("Stride, uneven padding and dilation", "[kernels][oclgrind]") {
  check_conv2d({2, 7, 8, 7}, {9, 3, 2, 7},
               {.stride = {2, 1}, .padding = {1, 0, 2, 3}, .dilation = {1, 3}});
}

TEST_CASE("One or two numbers serve for both axes or all sides") {
  const auto x = cf::zeros(context(), 1, 6, 8, 1), w = cf::zeros(context(), 1, 3, 3, 1);
  CHECK(conv2d(x, w, {.padding = {1, 2}}).shape() == cf::Shape{1, 6, 10, 1});
  CHECK(conv2d(x, w, {.stride = 2, .padding = {1}}).shape() == cf::Shape{1, 3, 4, 1});
  CHECK(cf::max_pool2d(x, {.window = {3}}).shape() == cf::Shape{1, 2, 2, 1});
  CHECK(cf::conv1d(cf::squeeze<3>(w), cf::squeeze<3>(w), {.padding = 1}).shape()[1] == 3);
}

TEST_CASE("Groups of channels") {
  check_conv2d({1, 6, 7, 12}, {18, 3, 3, 4}, {.padding = {1, 1, 1, 1}, .groups = 3});
}

TEST_CASE("Depthwise filters", "[kernels][oclgrind]") {
  for (const int multiplier : {1, 2}) {
    check_conv2d({1, 6, 7, 9}, {9 * multiplier, 3, 3, 1},
                 {.stride = {1, 2}, .padding = {1, 1, 1, 1}, .groups = 9});
  }
}

TEST_CASE("Padding is zero around a value that is the same everywhere") {
  Given(Twin<float, 0>({{}, {7}}), factor<4>({8, 3, 3, 16}))
      .check([](const auto& value, const auto& w) {
        return conv2d(broadcast_to(value, 1, 3, 3, 16), w, cf::ConvOptions{.padding = 1});
      });
}

TEST_CASE("Filters of one pixel") { check_conv2d({2, 5, 7, 19}, {21, 1, 1, 19}, {}); }

TEST_CASE("A first layer is one kernel, and pads the normalised pixels", "[kernels]") {
  const Twin<std::uint8_t, 4> pixels(Random(1).integers({1, 11, 12, 3}, 0, 255));
  const auto w = factor<4>({8, 5, 5, 3}), residual = factor<4>({1, 6, 6, 8});
  const auto mean = factor<1>({3}), bias = factor<1>({8});
  Given(pixels, mean, w, bias, residual)
      .check_kernels<1>([](const auto& x, const auto& centre, const auto& filters,
                           const auto& shift, const auto& skip) {
        const cf::ConvOptions options{.stride = {2, 2}, .padding = {2, 2, 2, 2}};
        return relu(conv2d((x - centre - 128) / 64, filters, options) + shift + skip);
      });
}

TEST_CASE("NCHW data goes in and out through permute", "[kernels]") {
  Given(factor<4>({2, 5, 6, 9}), factor<4>({7, 5, 3, 3})).check([](const auto& x, const auto& w) {
    return permute<0, 3, 1, 2>(conv2d(permute<0, 2, 3, 1>(x), permute<0, 2, 3, 1>(w),
                                      cf::ConvOptions{.padding = {1, 1, 1, 1}}));
  });
}

TEST_CASE("A transposed convolution", "[oclgrind]") {
  // The padding at the top is more than the filter's reach, so it crops the input.
  const cf::ConvTransposeOptions options{.stride = {2, 3},
                                         .padding = {3, 0, 1, 2},
                                         .output_padding = {1, 2},
                                         .dilation = {1, 2},
                                         .groups = 2};
  Given(factor<4>({1, 4, 3, 8}), factor<4>({10, 3, 2, 4})).check([&](const auto& x, const auto& w) {
    return conv_transpose2d(x, w, options);
  });
}

TEST_CASE("A transposed convolution has phases of any number of taps", "[kernels]") {
  struct Case {
    std::int64_t height, width;
    cf::ConvTransposeOptions options;
  };
  const auto x = factor<4>({2, 3, 4, 8});
  for (const auto& [height, width, options] :
       {Case{4, 4, {.stride = 2, .padding = 1}},
        Case{3, 5, {.stride = {2, 3}, .padding = {1, 4, 1, 0}, .output_padding = {1, 2}}},
        Case{1, 3, {.stride = {3, 1}, .output_padding = {2, 0}, .groups = 8}}}) {
    CAPTURE(height, width);
    const auto w = factor<4>({8, height, width, 8 / options.groups});
    CHECK_THAT(download(cf::conv_transpose2d(x.device, w.device, options)),
               equals(conv_transpose2d(x.host, w.host, options)));
  }
}

TEST_CASE("An infinite pixel reaches only the outputs that its copy of the filter covers") {
  HostArray pixels = counting({1, 3, 3, 1});
  pixels.values[4] = infinity;
  const Twin<float, 4> x(pixels), w(counting({1, 3, 3, 1}) + 1);
  CHECK_THAT(download(cf::conv_transpose2d(x.device, w.device, {.stride = 2})),
             equals(conv_transpose2d(x.host, w.host, {.stride = 2})));
}

TEST_CASE("A transposed convolution takes a launch for each kind of phase, and one to crop") {
  const cf::Tensor<float, 4> x(context(), {1, 4, 4, 8});
  const auto launches = [&](int taps, const cf::ConvTransposeOptions& options) {
    const cf::Tensor<float, 4> w(context(), {8, taps, taps, 8});
    const auto before = context().stats().launches;
    cf::eval(cf::conv_transpose2d(x, w, options));
    return context().stats().launches - before;
  };
  CHECK(launches(3, {.padding = 1}) == 1);
  CHECK(launches(2, {.stride = 2}) == 1);
  CHECK(launches(4, {.stride = 2, .padding = 1}) == 2);
}

TEST_CASE("A convolution along one axis") {
  const auto x = factor<3>({2, 23, 8}), w = factor<3>({12, 3, 4});
  const HostArray expected =
      conv2d(unsqueeze<2>(x.host), unsqueeze<2>(w.host),
             {.stride = {2, 1}, .padding = {4, 0, 1, 0}, .dilation = {3, 1}, .groups = 2});
  CHECK_THAT(download(cf::conv1d(x.device, w.device,
                                 {.stride = 2, .padding = {4, 1}, .dilation = 3, .groups = 2})),
             equals(squeeze<2>(expected)));
}

}  // namespace
