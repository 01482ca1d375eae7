// What each reduction and scan gives: types, values, corner cases and accuracy.
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "support/host_reductions.hpp"
#include "support/numbers.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Catch::Matchers::WithinRel;
using cf::exclusive;
using cf::keepdims;
using Matrix = cf::Tensor<float, 2>;

/// Never called.
template <cf::Element T, cf::Expression... E>
std::bool_constant<(std::same_as<cf::element_t<E>, T> && ...)> are(const E&...);

template <cf::Element T, cf::Element Sum, cf::Element Mean>
constexpr bool has_result_types() {
  using X = cf::Tensor<T, 1>;
  return decltype(are<Sum>(sum(X()), prod(X()), cumsum<0>(X()), cumprod<0>(X())))::value &&
         decltype(are<Mean>(mean(X()), var(X()), logsumexp(X())))::value &&
         decltype(are<T>(max(X()), min(X()), cummax<0>(X()), cummin<0>(X())))::value &&
         decltype(are<bool>(any(X()), all(X())))::value &&
         decltype(are<std::int64_t>(argmax(X()), argmin(X())))::value;
}

static_assert(has_result_types<bool, std::int64_t, float>());
static_assert(has_result_types<std::uint8_t, std::int64_t, float>());
static_assert(has_result_types<std::uint64_t, std::uint64_t, float>());
static_assert(has_result_types<cf::half, cf::half, cf::half>());
static_assert(has_result_types<double, double, double>());

using Halves = cf::Tensor<cf::half, 1>;
static_assert(decltype(are<cf::half>(softmax<0>(Halves()), rms_norm(Halves(), 2.0)))::value);
static_assert(decltype(are<float>(layer_norm(Halves(), Matrix(), 0)))::value);

constexpr auto every_reduction = [](const auto& x) {
  return tuple(sum<1>(x), prod<1>(x), mean<1>(x), var<1>(x), logsumexp<1>(x), max<1>(x), min<1>(x),
               any<1>(x), all<1>(x), argmax<1>(x), argmin<1>(x));
};

constexpr auto every_scan = [](const auto& x) {
  return tuple(cumsum<1>(x), cumprod<1>(x, exclusive), cummax<1>(x), cummin<1>(x));
};

/// What storing a result as T may cost.
template <cf::Element T>
const double rounding = std::ldexp(1.0, -format_of<T>.digits);

TEMPLATE_TEST_CASE("Every reduction and scan takes every kind of element", "", bool, std::int8_t,
                   std::uint64_t, cf::bfloat16, double) {
  constexpr int high = std::same_as<TestType, bool> ? 1 : 2;
  constexpr int low = std::is_unsigned_v<TestType> ? 0 : -2;
  Random random(1);
  const Twin<TestType, 2> x(concat<0>(random.integers({2, 7}, 1, high),
                                      random.integers({4, 7}, low, high),
                                      random.integers({1, 7}, low, low)));
  const double tolerance = std::integral<TestType>          ? float_tolerance
                           : std::same_as<TestType, double> ? 1e-14
                                                            : rounding<TestType>;
  Given(x).template check_kernels<1>(every_reduction, tolerance);
  Given(x).template check_kernels<1>(every_scan);
}

TEST_CASE("Integers sum in 64 bits, and their extremes can win") {
  constexpr double low = std::numeric_limits<int>::min();
  constexpr double high = std::numeric_limits<int>::max();
  const Twin<int, 2> x({{3, 3}, {low, low, low, high, high, high, high, low, high}});
  Given(x).check([](const auto& a) {
    return tuple(sum<1>(a), max<1>(a), min<1>(a), argmax<1>(a), argmin<1>(a));
  });
  CHECK_THAT(download(cummax<0>(x.device, exclusive)),
             equals(map(cummax<0>(x.host, exclusive),
                        [=](double value) { return std::max(value, low); })));
}

TEST_CASE("NaN and infinities pass through, and the first of equals wins", "[kernels]") {
  // Each pair of special values, at places that different lanes and work-items hold.
  constexpr int length = 32;
  const std::vector<double> specials{NAN, infinity, -infinity, 2, -2, 0};
  Random random(2);
  HostArray rows =
      concat<0>(broadcast_to(1, 36, length), broadcast_to(HostArray({6, 1}, specials), 6, length));
  for (int row = 0; row < 36; ++row) {
    rows.values[row * length + random.integer(0, length - 1)] = specials[row / 6];
    rows.values[row * length + random.integer(0, length - 1)] = specials[row % 6];
  }
  const Twin<float, 2> x(rows);
  Given(x).check(every_reduction, float_tolerance);
  Given(x).check([](const auto& a) {
    return tuple(cumsum<1>(a, exclusive), cumprod<1>(a), cummax<1>(a, exclusive),
                 cummin<1>(a, exclusive));
  });
}

TEST_CASE("Any set of axes is reduced, and positions count in row-major order", "[oclgrind]") {
  const Twin<float, 4> x(Random(3).integers({3, 2, 5, 4}));
  Given(x).check([](const auto& a) { return tuple(sum<0, 2>(a), argmax<2, -4>(a, keepdims)); });
  Given(x).check([](const auto& a) {
    const auto view = flip<1>(permute<3, 0, 2, 1>(a));
    return tuple(argmin(view), sum(view, keepdims));
  });
}

TEST_CASE("Views and expressions lie beneath and above", "[oclgrind]") {
  const Twin<float, 2> x(Random(4).integers({6, 9}));
  Given(x).check_kernels<1>([](const auto& a) {
    return transpose(sum<1>(pad<1>(roll<0>(a, 2), 1, 3, 5) * 2, keepdims) + 1);
  });
  Given(x).check_kernels<1>(
      [](const auto& a) { return transpose(cumsum<0>(slice<1>(a, 8, 0, -2) - 7) * 2); });
}

TEST_CASE("A single element reduces to itself") {
  const Twin<float, 0> x(3);
  Given(x).check([](const auto& a) { return tuple(sum(a), var(a), max(a, keepdims), argmax(a)); });
}

TEST_CASE("An empty axis gives identities", "[kernels][oclgrind]") {
  const Twin<float, 2> x(counting({3, 0}));
  Given(x).check([](const auto& a) {
    return tuple(sum<1>(a), prod<1>(a), mean<1>(a), var<1>(a), logsumexp<1>(a), any<1>(a),
                 all<1>(a));
  });
}

TEST_CASE("An empty axis has no extreme") {
  const Matrix x(context(), {3, 0});
  CHECK_THROWS_WITH(max<1>(x), "max: axis 1 is empty: [3, 0]");
  CHECK_THROWS_WITH(min(x), "min: axis 1 is empty: [3, 0]");
  CHECK_THROWS_WITH(argmax<-1>(x, keepdims), "argmax: axis 1 is empty: [3, 0]");
  CHECK_THROWS_WITH(argmin<0>(transpose(x)), "argmin: axis 0 is empty: [0, 3]");
}

constexpr auto both_softmaxes = [](const auto& x) {
  return tuple(softmax<1>(x), log_softmax<1>(x));
};

TEST_CASE("An empty result launches nothing") {
  const Twin<float, 2> no_rows(counting({0, 3}));
  const Twin<float, 2> no_columns(counting({3, 0}));
  CHECK(Given(no_rows).check(every_reduction) == 0);
  CHECK(Given(no_rows).check(both_softmaxes) == 0);
  CHECK(Given(no_columns).check(both_softmaxes) == 0);
  CHECK(Given(no_columns).check([](const auto& a) { return cummax<1>(a); }) == 0);
}

TEST_CASE("A float sum of 10^8 terms does not stall", "[kernels]") {
  constexpr int count = 100'000'000;
  const auto total = [](float term) { return sum(cf::full(context(), term, count)).item(); };
  CHECK(total(1) == count);
  CHECK_THAT(total(0.1F), WithinRel(count * double{0.1F}, 1e-5));
}

TEST_CASE("A long float scan does not drift") {
  constexpr int count = 1'000'000;
  CHECK_THAT(cumsum<0>(cf::full(context(), 0.1F, count)).to_vector().back(),
             WithinRel(count * double{0.1F}, 1e-5));
}

TEST_CASE("Variance does not cancel", "[kernels]") {
  constexpr int length = 20'000;
  Random random(5);
  const HostArray noise = random.reals({1, length});
  const HostArray outlier = pad<1>(broadcast_to(1e4, 1, 1), 0, length - 1);
  const Twin<float, 2> x(map(
      concat<0>(noise + 1e6, noise + outlier, noise + outlier + 1e6, broadcast_to(1e6, 1, length)),
      [](double value) { return static_cast<float>(value); }));
  Given(x).check([](const auto& a) { return tuple(mean<1>(a), var<1>(a)); }, float_tolerance);
}

TEST_CASE("half accumulates in float") {
  // In half, a sum of ones stalls at 2048, and these squares overflow.
  const Twin<cf::half, 1> x(broadcast_to(1, 6000));
  Given(x).check([](const auto& a) { return tuple(sum(a), mean(a * 1000), rms_norm(a * 1000, 1)); },
                 rounding<cf::half>);
  Given(x).check([](const auto& a) { return cumsum<0>(a); }, rounding<cf::half>);
}

TEST_CASE("Softmax of huge or partly infinite rows is finite") {
  // The long rows cannot be kept from pass to pass on a CPU.
  for (const int length : {9, 70'000}) {
    const HostArray row = Random(6).integers({1, length}, -4, 4);
    const HostArray masked = pad<1>(slice<1>(row, 0, 2), length - 3, 1, -infinity);
    const HostArray poisoned = pad<1>(slice<1>(row, 1, length), 0, 1, NAN);
    const Twin<float, 2> x(concat<0>(row + 1e6, row * 0x1p100, masked, poisoned, row - infinity));
    Given(x).check(both_softmaxes, float_tolerance);
  }
}

}  // namespace
