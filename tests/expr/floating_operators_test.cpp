// The tolerances are the bounds of OpenCL 1.2's full profile, but for division and sqrt, which are
// correctly rounded.
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numbers>

#include "support/host_math.hpp"
#include "support/operator_cases.hpp"

namespace cf = clfuse;
using namespace test;

namespace {

constexpr Tolerance either_zero{.either_zero = true};

/// For steps whose own bounds add up to `ulps`. An ulp of one may be two ulps of the next.
constexpr Tolerance composed(double ulps) { return {2 * ulps}; }

/// For a formula with a factor as small as exp(-|x|).
constexpr Tolerance decaying(double ulps) { return {.ulps = 2 * ulps, .underflows = true}; }

template <cf::FloatingElement T>
bool is_normal(Exact x) {
  return std::isfinite(x) && std::abs(x) >= +std::numeric_limits<T>::min();
}

}  // namespace

TEMPLATE_TEST_CASE("floating arithmetic follows IEEE 754", "", float, double) {
  using T = TestType;
  const test::Samples<T> samples;
  const auto &a = samples.a, &b = samples.b, &c = samples.c;
  // clang-format off
  samples.template check<4, 1>(
      gives<T>("a + b", a + b, std::plus<>(), correctly_rounded),
      gives<T>("a - b", a - b, std::minus<>(), correctly_rounded),
      gives<T>("a * b", a * b, std::multiplies<>(), correctly_rounded),
      gives<T>("a / b", a / b, std::divides<>(), correctly_rounded),
      gives<T>("a % b", a % b, fmodl),
      gives<T>("floor_divide", cf::floor_divide(a, b), python_quotient, composed(1.5)),
      gives<T>("mod", cf::mod(a, b), python_rest, correctly_rounded),
      gives<T>("-a", -a, std::negate<>()),
      gives<T>("square", cf::square(a), [](Exact x) { return x * x; }, correctly_rounded),
      gives<T>("sqrt", cf::sqrt(a), sqrtl, correctly_rounded),
      gives<T>("abs", cf::abs(a), fabsl),
      gives<T>("sign", cf::sign(a), [](Exact x) { return x > 0 ? 1 : x < 0 ? -1 : 0; }),
      gives<T>("maximum", cf::maximum(a, b), larger, either_zero),
      gives<T>("minimum", cf::minimum(a, b), smaller, either_zero),
      gives<T>("clamp", cf::clamp(a, b, c), clamped, either_zero));
  samples.template check<4, 1>(
      gives<T>("where", cf::where(a, b, c),
               [](Exact x, Exact y, Exact z) { return x != 0 ? y : z; }),
      gives<bool>("a == b", a == b, std::equal_to<>()),
      gives<bool>("a != b", a != b, std::not_equal_to<>()),
      gives<bool>("a < b", a < b, std::less<>()),
      gives<bool>("a <= b", a <= b, std::less_equal<>()),
      gives<bool>("a > b", a > b, std::greater<>()),
      gives<bool>("a >= b", a >= b, std::greater_equal<>()),
      gives<bool>("a && b", a && b, std::logical_and<>()),
      gives<bool>("isnan", cf::isnan(a), [](Exact x) { return std::isnan(x); }),
      gives<bool>("isinf", cf::isinf(a), [](Exact x) { return std::isinf(x); }),
      gives<bool>("isnormal", cf::isnormal(a), is_normal<T>),
      gives<bool>("isfinite", cf::isfinite(a), [](Exact x) { return std::isfinite(x); }),
      gives<bool>("signbit", cf::signbit(a), [](Exact x) { return std::signbit(x); }));
  // clang-format on
}

TEMPLATE_TEST_CASE("16-bit floats compute in float and round when stored", "", cf::half,
                   cf::bfloat16) {
  using T = TestType;
  const test::Samples<T> samples;
  const auto &a = samples.a, &b = samples.b;
  // clang-format off
  samples.template check<test::default_width>(
      gives<T>("a + b", a + b, std::plus<>(), correctly_rounded),
      gives<T>("a - b", a - b, std::minus<>(), correctly_rounded),
      gives<T>("a * b", a * b, std::multiplies<>(), correctly_rounded),
      gives<T>("a / b", a / b, std::divides<>(), correctly_rounded),
      gives<T>("exp", cf::exp(a), expl, {3}),
      gives<bool>("isnormal", cf::isnormal(a), is_normal<T>),
      gives<bool>("a == b", a == b, std::equal_to<>()),
      gives<bool>("a < b", a < b, std::less<>()));
  // clang-format on
}

// Each is one built-in, which means the same at every width.
TEMPLATE_TEST_CASE("the functions of cmath", "", float, double) {
  using T = TestType;
  const test::Samples<T> samples;
  const auto &a = samples.a, &b = samples.b, &c = samples.c;
  // clang-format off
  samples.template check<2>(
      gives<T>("fabs", cf::fabs(a), fabsl),
      gives<T>("floor", cf::floor(a), floorl),
      gives<T>("ceil", cf::ceil(a), ceill),
      gives<T>("trunc", cf::trunc(a), truncl),
      gives<T>("round", cf::round(a), roundl),
      gives<T>("rint", cf::rint(a), rintl),
      gives<T>("nearbyint", cf::nearbyint(a), nearbyintl),
      gives<T>("reciprocal", cf::reciprocal(a), [](Exact x) { return 1 / x; }, correctly_rounded),
      gives<T>("rsqrt", cf::rsqrt(a), [](Exact x) { return 1 / std::sqrt(x); }, {2}),
      gives<T>("cbrt", cf::cbrt(a), cbrtl, {2}),
      gives<T>("exp", cf::exp(a), expl, {3}),
      gives<T>("exp2", cf::exp2(a), exp2l, {3}),
      gives<T>("expm1", cf::expm1(a), expm1l, {3}),
      gives<T>("log", cf::log(a), logl, {3}),
      gives<T>("log2", cf::log2(a), log2l, {3}),
      gives<T>("log10", cf::log10(a), log10l, {3}),
      gives<T>("log1p", cf::log1p(a), log1pl, {2}),
      gives<T>("logb", cf::logb(a), logbl),
      gives<T>("sin", cf::sin(a), sinl, {4}),
      gives<T>("cos", cf::cos(a), cosl, {4}),
      gives<T>("tan", cf::tan(a), tanl, {5}),
      gives<T>("asin", cf::asin(a), asinl, {4}),
      gives<T>("acos", cf::acos(a), acosl, {4}));
  samples.template check<2>(
      gives<T>("atan", cf::atan(a), atanl, {5}),
      gives<T>("sinh", cf::sinh(a), sinhl, {4}),
      gives<T>("cosh", cf::cosh(a), coshl, {4}),
      gives<T>("tanh", cf::tanh(a), tanhl, {5}),
      gives<T>("asinh", cf::asinh(a), asinhl, {4}),
      gives<T>("acosh", cf::acosh(a), acoshl, {4}),
      gives<T>("atanh", cf::atanh(a), atanhl, {5}),
      gives<T>("erf", cf::erf(a), erfl, {16}),
      gives<T>("erfc", cf::erfc(a), erfcl, {16}),
      gives<T>("tgamma", cf::tgamma(a), tgammal, {16}),
      // OpenCL sets no bound. This is tgamma's, and absolute near the zeros.
      gives<T>("lgamma", cf::lgamma(a), lgammal, {.ulps = 16, .input_ulps = 16}),
      gives<T>("atan2", cf::atan2(a, b), atan2l, {6}),
      gives<T>("hypot", cf::hypot(a, b), hypotl, {4}),
      gives<T>("remainder", cf::remainder(a, b), remainderl),
      gives<T>("ldexp", cf::ldexp(a, b), [](Exact x, Exact y) { return std::ldexp(x, saturated<int>(std::clamp<Exact>(y, -5000, 5000))); }, correctly_rounded),
      gives<T>("copysign", cf::copysign(a, b), copysignl),
      gives<T>("fdim", cf::fdim(a, b), fdiml, correctly_rounded),
      gives<T>("fmax", cf::fmax(a, b), fmaxl, either_zero),
      gives<T>("fmin", cf::fmin(a, b), fminl, either_zero),
      gives<T>("fma", cf::fma(a, b, c), fmal, correctly_rounded));
  samples.template check<2>(
      gives<T>("nextafter", cf::nextafter(a, b), [](Exact x, Exact y) { return std::nextafter(static_cast<T>(x), static_cast<T>(y)); }),
      gives<std::int32_t>("ilogb", cf::ilogb(a), [](Exact x) { return std::isnan(x) ? std::numeric_limits<int>::max() : saturated<int>(std::logb(x)); }),
      gives<std::int64_t>("lround", cf::lround(a), [](Exact x) { return saturated<std::int64_t>(std::round(x)); }),
      gives<std::int64_t>("lrint", cf::lrint(a), [](Exact x) { return saturated<std::int64_t>(std::rint(x)); }));
  // clang-format on
}

TEMPLATE_TEST_CASE("pow, and its short cuts for small exponents", "", float, double) {
  using T = TestType;
  const test::Samples<T> samples;
  const auto& a = samples.a;
  // clang-format off
  samples.template check<test::default_width>(
      gives<T>("pow(a, b)", cf::pow(a, samples.b), powl, {16}),
      gives<T>("pow(a, 2)", cf::pow(a, 2), [](Exact x) { return x * x; }, correctly_rounded),
      gives<T>("pow(a, 3)", cf::pow(a, 3), [](Exact x) { return x * x * x; }, composed(1)));
  // clang-format on
}

TEMPLATE_TEST_CASE("activations follow PyTorch's definitions", "", float, double) {
  using T = TestType;
  const test::Samples<T> samples;
  const auto &a = samples.a, &b = samples.b;
  const auto selu = [](Exact x) {
    return 1.0507009873554804934193349852946L *
           exponential_unit(x, 1.6732632423543772848170429916717L);
  };
  const auto gelu = [](Exact x) { return x / 2 * (1 + std::erf(x / std::sqrt(2.0L))); };
  const auto gelu_tanh = [](Exact x) {
    const Exact u = std::sqrt(2 / std::numbers::pi_v<Exact>) * (x + 0.044715L * x * x * x);
    return x / 2 * (1 + std::tanh(u));
  };
  // clang-format off
  samples.template check<4, 1>(
      gives<T>("relu", cf::relu(a), [](Exact x) { return larger(x, 0); }, either_zero),
      gives<T>("relu6", cf::relu6(a), [](Exact x) { return clamped(x, 0, 6); }, either_zero),
      gives<T>("leaky_relu", cf::leaky_relu(a), [](Exact x) { return x > 0 ? x : x / 100; },
               composed(1)),
      gives<T>("leaky_relu with slopes", cf::leaky_relu(a, b),
               [](Exact x, Exact slope) { return x > 0 ? x : x * slope; }, correctly_rounded),
      gives<T>("elu", cf::elu(a), [](Exact x) { return exponential_unit(x, 1); }, {3}),
      gives<T>("elu with alpha", cf::elu(a, 0.75),
               [](Exact x) { return exponential_unit(x, 0.75); }, composed(3.5)),
      gives<T>("selu", cf::selu(a), selu, composed(4)),
      gives<T>("sigmoid", cf::sigmoid(a), logistic, decaying(4)),
      gives<T>("silu", cf::silu(a), [](Exact x) { return x * logistic(x); }, decaying(4)),
      gives<T>("softplus", cf::softplus(a), soft_plus, composed(5.5)),
      gives<T>("log_sigmoid", cf::log_sigmoid(a), [](Exact x) { return 0 - soft_plus(-x); },
               composed(5.5)),
      gives<T>("mish", cf::mish(a), [](Exact x) { return x * std::tanh(soft_plus(x)); },
               decaying(11)),
      gives<T>("hard_sigmoid", cf::hard_sigmoid(a), hard_logistic, composed(1)),
      gives<T>("hard_swish", cf::hard_swish(a), [](Exact x) { return x * hard_logistic(x); },
               composed(1.5)),
      gives<T>("softsign", cf::softsign(a), [](Exact x) { return x / (1 + std::abs(x)); },
               composed(1)),
      // Both definitions cancel for negative x, which leaves x / 2 times the error of erf or tanh.
      gives<T>("gelu", cf::gelu(a), gelu, {.ulps = 4, .input_ulps = 16 / 2.0}),
      gives<T>("gelu_tanh", cf::gelu_tanh(a), gelu_tanh, {.ulps = 4, .input_ulps = 5 / 2.0}));
  // clang-format on
}

TEST_CASE("lerp is exact at both ends, and scalbn is ldexp") {
  const cf::Tensor<float, 1> shares(context(), {4}, {0, 0.25, 1, 2});
  CHECK(cf::lerp(1e20F, 1, shares).to_vector()[2] == 1);
  CHECK(cf::lerp(1, 1e20F, shares).to_vector()[0] == 1);
  CHECK(cf::lerp(4, 8, shares).to_vector() == std::vector<float>{4, 5, 8, 12});
  CHECK(cf::scalbn(shares, -1).to_vector() == std::vector<float>{0, 0.125, 0.5, 1});
}

TEST_CASE("isnormal and nextafter heed the type of a Symbol") {
  const cf::Sketch sketch(context());
  const cf::Symbol tiny = sketch.full(cf::Type::float16, {1}, 1e-6);
  CHECK_THROWS_WITH(cf::nextafter(tiny, 1), Catch::Matchers::ContainsSubstring("not take half"));
  sketch.output(cf::isnormal(tiny) * 100 + cf::isnormal(cf::cast<float>(tiny)) + cf::ilogb(tiny));
  const cf::Workload workload(sketch);
  workload.run();
  CHECK(workload.output(0).to_vector<std::int64_t>() == std::vector<std::int64_t>{1 - 20});
}

TEST_CASE("remainders and powers of doubles are right in a driver's widest vectors") {
  const Samples<double> samples;
  const auto &a = samples.a, &b = samples.b;
  samples.check<default_width>(gives<double>("a % b", a % b, fmodl),
                               gives<double>("remainder", cf::remainder(a, b), remainderl),
                               gives<double>("pow", cf::pow(a, b), powl, {16}));
}
