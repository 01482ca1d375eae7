// Products whose result has fewer than five rows or columns run as reductions, the rest in tiles.
#include <cmath>
#include <concepts>
#include <cstdint>

#include "support/host_products.hpp"
#include "support/program.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Catch::Matchers::ContainsSubstring;
using Matrix = cf::Tensor<float, 2>;

constexpr auto product = [](const auto& a, const auto& b) { return matmul(a, b); };

template <cf::Element A, cf::Element B = A>
using Product = cf::element_t<decltype(matmul(cf::Tensor<A, 2>(), cf::Tensor<B, 2>()))>;

static_assert(std::same_as<Product<float, double>, double>);
static_assert(std::same_as<Product<cf::half>, cf::half>);
static_assert(std::same_as<Product<cf::bfloat16>, cf::bfloat16>);
static_assert(std::same_as<Product<cf::half, std::int8_t>, cf::half>);
static_assert(std::same_as<Product<std::int8_t>, std::int32_t>);
static_assert(std::same_as<Product<std::uint8_t, std::int8_t>, std::int32_t>);

TEST_CASE("NaN and infinity reach only their own row and column", "[kernels][oclgrind]") {
  // The first of a row lies where a vector at the end of the row before would go on.
  const Twin<float, 2> a(with_element(factor<2>({37, 19}).host, {5, 0}, NAN));
  const Twin<float, 2> b(with_element(factor<2>({19, 21}).host, {18, 0}, infinity));
  Given(a, b).check_kernels<1>(product);
}

TEST_CASE("Batch axes broadcast") {
  Given(factor<4>({2, 1, 9, 7}), factor<3>({3, 7, 11})).check_kernels<1>(product);
}

TEST_CASE("A vector gains an axis and loses it again") {
  const auto vector = factor<1>({19});
  Given(factor<2>({37, 19}), vector).check_kernels<1>(product);
  Given(vector, factor<3>({2, 19, 21})).check_kernels<1>(product);
  Given(vector, vector).check_kernels<1>(product);
}

TEST_CASE("Factors and results may be views", "[kernels][oclgrind]") {
  const auto a = factor<2>({40, 15});
  const auto b = factor<3>({3, 7, 20});
  const auto value = [](const auto& x, const auto& y) {
    return matmul(transpose(slice<0>(x, 1, 39, 2)), transpose(slice<1>(reshape(y, 21, 20), 1, 20)));
  };
  const auto view = [](auto& y) { return transpose(slice<1>(slice<0>(y, 1, 22), 2, 17)); };
  Twin<float, 2> target(counting({23, 18}));
  CHECK(launches_of([&] { view(target.device) = value(a.device, b.device); }) == 1);
  target.expect(view, value(a.host, b.host));
  target.check();
}

TEST_CASE("A product over nothing is zero, and one of nothing is empty", "[kernels][oclgrind]") {
  Given(factor<2>({9, 0}), factor<2>({0, 7})).check(product);
  CHECK(Given(factor<2>({0, 9}), factor<2>({9, 7})).check(product) == 0);
  CHECK(Given(factor<2>({7, 9}), factor<2>({9, 0})).check(product) == 0);
}

TEST_CASE("A small result of a long sum", "[kernels]") {
  Given(factor<2>({7, 20'001}), factor<2>({20'001, 9})).check(product);
}

TEST_CASE("double keeps its precision") {
  const Twin<double, 2> a(factor<2>({13, 19}).host + 0x1p-30);
  Given(a, factor<2, double>({19, 11})).check(product);
}

TEMPLATE_TEST_CASE("16-bit products sum in float and round once", "", cf::half, cf::bfloat16) {
  Random random(1);
  const Twin<TestType, 2> a(random.integers({13, 301}, 0, 7)), b(random.integers({301, 11}, 0, 7));
  const auto rounded = [](double x) { return static_cast<float>(TestType(static_cast<float>(x))); };
  CHECK_THAT(download(matmul(a.device, b.device)), equals(map(matmul(a.host, b.host), rounded)));
}

TEST_CASE("8-bit products sum in 32 bits", "[kernels]") {
  Random random(2);
  Given(Twin<std::uint8_t, 2>(random.integers({13, 67}, 0, 255)),
        Twin<std::int8_t, 2>(random.integers({67, 11}, -128, 127)))
      .check(product);
}

class Layer {
 protected:
  Twin<float, 2> x = factor<2>({37, 21});
  const Twin<float, 2> w = factor<2>({21, 21});
};

TEST_CASE_METHOD(Layer, "Work before and after a product joins its kernel", "[kernels]") {
  // Beyond the end of k, both prologues would give something other than 0.
  const auto layer = [](const auto& a, const auto& b, const auto& bias) {
    return relu(matmul(a + bias, b + 1) + bias) - a;
  };
  Given(x, w, factor<1>({21})).check_kernels<1>(layer);
}

TEST_CASE_METHOD(Layer, "A product that is used twice is computed once") {
  const auto gated = [](const auto& a, const auto& b, const auto& c) {
    return matmul(a, b) * sigmoid(matmul(a, c));
  };
  const Twin<float, 2> other(transpose(w.host));
  CHECK(Given(x, w, w).check(gated, float_tolerance) == 1);
  CHECK(Given(x, w, other).check(gated, float_tolerance) == 2);
}

TEST_CASE_METHOD(Layer, "One product gives several results") {
  Given(x, w).check_kernels<1>([](const auto& a, const auto& b) {
    const auto h = matmul(a, b);
    return tuple(h, relu(h));
  });
}

TEST_CASE_METHOD(Layer, "A product under a softmax takes a kernel of its own") {
  Given(x, w).check_kernels<2>(
      [](const auto& a, const auto& b) { return softmax<1>(matmul(a, b)); }, float_tolerance);
}

TEST_CASE_METHOD(Layer, "A factor may be the target") {
  x.device = matmul(x.device, w.device);
  x.host = matmul(x.host, w.host);
  x.check();
}

TEST_CASE_METHOD(Layer, "The source of a product builds on its own") {
  build(cf::kernel_source<decltype(matmul(x.device, w.device))>);
}

TEST_CASE("A prologue is stored where repeating it would cost more") {
  const auto stored = ContainsSubstring("a product would compute it again for each tile");
  const auto costly = [](const auto& x) { return sigmoid(log(exp(sigmoid(x)))); };
  const auto a = factor<2>({1024, 256});
  // Positive, so that nothing cancels.
  const Twin<float, 2> b(Random(3).integers({256, 8192}));
  const Matrix small(context(), {16, 16});
  CHECK_THAT(explain(matmul(costly(small), small)), !stored);
  CHECK_THAT(explain(matmul(relu(a.device), b.device)), !stored);
  CHECK_THAT(explain(matmul(costly(a.device), b.device)), stored);

  const Matrix result = matmul(costly(a.device), b.device);
  CHECK_THAT(download(slice<1>(result, 0, 2)),
             equals(matmul(costly(a.host), slice<1>(b.host, 0, 2)), float_tolerance));
}

}  // namespace
