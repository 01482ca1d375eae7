// A depthwise convolution of a pointwise one. With matrix units it is one kernel.
#include <algorithm>
#include <cstdint>

#include "support/host_products.hpp"
#include "support/schedules.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

HostArray relu6(const HostArray& x) {
  return map(x, [](double value) { return std::clamp(value, 0.0, 6.0); });
}

bool has_units() { return context().device().matrix_units != cf::MatrixUnits::none; }

template <cf::Element T = cf::half>
struct Block {
  Block(const Dims& image, std::int64_t channels, const Dims& taps, cf::ConvOptions sliding)
      : x(random.integers(image, -1, 1)),
        widening(random.integers({channels, 1, 1, image[3]}, -1, 1)),
        filters(random.integers({channels, taps[0], taps[1], 1}, -1, 1)),
        bias(random.integers({channels}, 1, 2)),
        options(sliding) {
    options.groups = channels;
  }

  /// With a bias above 0, padding the input would give other results than padding the product.
  auto value(const auto& a, const auto& w, const auto& f, const auto& b) const {
    return conv2d(relu6(conv2d(a, w, cf::ConvOptions{}) + b), f, options) - b;
  }
  auto on_device() const { return value(x.device, widening.device, filters.device, bias.device); }
  HostArray expected() const { return value(x.host, widening.host, filters.host, bias.host); }

  void check(bool nests) const {
    CAPTURE(x.host.shape, filters.host.shape);
    CHECK_THAT(explain(on_device()),
               ContainsSubstring(nests && has_units() ? "expansion" : "again for each tile"));
    CHECK_THAT(download(on_device()), equals(expected()));
  }

  Random random{1};
  Twin<T, 4> x, widening, filters;
  Twin<T, 1> bias;
  cf::ConvOptions options;
};

TEST_CASE("An expansion stays on chip", "[units][oclgrind]") {
  Block({1, 5, 9, 8}, 12, {3, 3}, {.padding = 1}).check(true);
}

TEST_CASE("An expansion has any strides, padding and taps", "[units]") {
  Block({2, 19, 11, 40}, 40, {3, 2}, {.stride = {2, 3}, .padding = {0, 2, 1, 0}}).check(true);
  Block<cf::bfloat16>({3, 1, 21, 16}, 32, {1, 5}, {}).check(true);
}

TEST_CASE("An expansion that does not suit is stored with its activation", "[units]") {
  Block({1, 7, 7, 12}, 16, {3, 3}, {.padding = 1}).check(false);
  Block({1, 7, 7, 16}, 16, {3, 3}, {.padding = 2, .dilation = 2}).check(false);
  Block({1, 7, 7, 16}, 16, {3, 3}, {.padding = 6, .dilation = 6}).check(false);
}

TEST_CASE("An expansion may be a matmul, and its activation may use it twice", "[units]") {
  const Block block({1, 5, 6, 8}, 16, {3, 3}, {.padding = 1});
  const auto value = [&](const auto& x, const auto& w, const auto& f) {
    const auto wide = matmul(x, transpose(reshape(w, 16, 8)));
    return conv2d(wide * relu(wide), f, block.options);
  };
  const auto on_device = value(block.x.device, block.widening.device, block.filters.device);
  CHECK_THAT(explain(on_device),
             ContainsSubstring(has_units() ? "expansion" : "again for each tile"));
  CHECK_THAT(download(on_device),
             equals(value(block.x.host, block.widening.host, block.filters.host)));
}

TEST_CASE("An expansion that is seen in several ways is stored bare", "[units]") {
  const Block block({1, 5, 6, 8}, 16, {3, 3}, {.padding = 1});
  const auto plan_with = [&](const auto& between) {
    const auto image = let(conv2d(block.x.device, block.widening.device), between);
    return explain(conv2d(image, block.filters.device, block.options));
  };
  CHECK_THAT(plan_with([](const auto& wide) { return concat<1>(relu(wide), wide); }),
             StartsWith("2 launches"));
  CHECK_THAT(plan_with([](const auto& wide) { return wide * flip<3>(wide); }),
             StartsWith("2 launches"));
  CHECK_THAT(plan_with([](const auto& wide) { return wide - unsqueeze<3>(cf::max<3>(wide)); }),
             StartsWith("3 launches"));
}

TEST_CASE("A product that is broadcast over an image is computed once", "[units]") {
  const Block block({6, 1, 1, 8}, 16, {3, 3}, {.padding = 1});
  const cf::Tensor<cf::half, 4> image(context(), {6, 9, 9, 16});
  const auto gated = image * conv2d(block.x.device, block.widening.device);
  CHECK_THAT(explain(conv2d(gated, block.filters.device, block.options)), StartsWith("2 launches"));
}

TEST_CASE("An expansion runs by other schedules, and in a workload", "[units]") {
  const Block block({1, 13, 18, 24}, 24, {3, 3}, {.padding = 1});
  cf::Tensor<cf::half, 4> y(context(), {1, 13, 18, 24});
  const auto value = block.on_device();
  if (has_units()) {
    OneStep(y, value).run({2, 2, 16, 16, 64});
    CHECK_THAT(download(y), equals(block.expected()));
  }

  // The target is the input, of which other groups still need a border.
  y = block.x.device;
  const cf::Workload step = cf::record(context(), [&] {
    const cf::Tensor wide = relu6(conv2d(y, block.widening.device) + block.bias.device);
    y = conv2d(wide, block.filters.device, block.options) - block.bias.device;
  });
  step.run();
  CHECK_THAT(download(y), equals(block.expected()));
}

TEST_CASE("Many random expansions", "[.long]") {
  const int seed = GENERATE(range(1, 25));
  Random random(seed);
  const auto upto = [&](std::int64_t high) { return random.integer(1, high); };
  const Dims image{upto(seed % 3 == 0 ? 40 : 2), 4 + upto(30), 4 + upto(30), 8 * upto(8)};
  const Dims taps{1 + upto(4), 1 + upto(4)};
  const cf::ConvOptions options{.stride = {upto(2), upto(2)},
                                .padding = {upto(3) - 1, upto(3) - 1, upto(2) - 1, upto(2) - 1}};
  DYNAMIC_SECTION("seed " << seed) Block(image, 4 + upto(70), taps, options).check(true);
}

}  // namespace
