#include <cmath>
#include <cstdint>
#include <numeric>

#include "support/operator_cases.hpp"

namespace cf = clfuse;
using test::Exact;
using test::gives;

namespace {

constexpr cf::Function<"halve(x)", "x / 2"> halve;
constexpr cf::Function<"halve(x)", "x / 2", cf::Rule::promoted> halve_as_is;
constexpr cf::Function<"halve(x)", "x / 4"> halve_twice;
constexpr cf::Function<"width(x)", "sizeof(T)", cf::Rule::promoted> width;
constexpr cf::Function<" pick ( x0,lane , result, at ) ", "x0 < lane ? result : at"> pick;
constexpr cf::Function<"max(a, b)", "a > b ? a : b  // A built-in has this name too."> larger;
constexpr cf::Function<"overlap(a, b)", "a & b", cf::Rule::comparison> overlap;
constexpr cf::Function<"is_whole(x)", "x == trunc(x)", cf::Rule::floating_test> is_whole;
constexpr cf::Function<"gcd(a, b)", R"(
  while (b != 0) {
    const T rest = a % b;
    a = b;
    b = rest;
  }
  return a;  // Euclid
)",
                       cf::Rule::promoted>
    euclid;

}  // namespace

TEST_CASE("a user's operator takes the types of its rule", "[kernels][oclgrind]") {
  const test::Samples<std::uint8_t, std::uint16_t, cf::half> samples;
  const auto& a = samples.a;
  const auto& b = samples.b;
  const auto& c = samples.c;
  // clang-format off
  samples.check<test::default_width, 1>(
      gives<float>("floating", halve(a), [](Exact x) { return x / 2; }),
      gives<std::uint8_t>("the same text, promoted", halve_as_is(a), [](int x) { return x / 2; }),
      gives<float>("the same name", halve_twice(halve(a)), [](Exact x) { return x / 8; }),
      gives<double>("on double", halve(cf::cast<double>(a)), [](Exact x) { return x / 2; }),
      gives<cf::half>("on half", halve(c), [](Exact, Exact, Exact z) { return z / 2; }),
      gives<std::uint16_t>("T", width(b), [](Exact) { return 2; }),
      gives<cf::half>("T for half", width(c), [](Exact) { return 4; }),
      gives<std::uint16_t>("statements", euclid(a, b), std::gcd<int, int>),
      gives<float>("four operands", pick(7, a, b, 0.5),
                   [](Exact x, Exact y) { return 7 < x ? y : 0.5L; }),
      gives<float>("a built-in's name", larger(a, b), fmaxl),
      gives<bool>("comparison", overlap(a, b), [](int x, int y) { return (x & y) != 0; }),
      gives<bool>("true is the library's true", overlap(a, b) ^ (a > 3),
                  [](int x, int y) { return ((x & y) != 0) != (x > 3); }),
      gives<bool>("floating_test", is_whole(c),
                  [](Exact, Exact, Exact z) { return z == std::trunc(z); }));
  // clang-format on
}

TEST_CASE("a mistake in a user's code is reported with the compiler's log") {
  constexpr cf::Function<"broken(x)", "x + no_such_name"> broken;
  cf::Tensor<float, 1> x(test::context(), {1}, {3});
  CHECK_THROWS_WITH(x = broken(x), Catch::Matchers::ContainsSubstring("no_such_name"));
  CHECK(x.item() == 3);
}

TEST_CASE("let names a value") {
  const test::Samples<std::uint8_t, std::int16_t> samples;
  const auto& a = samples.a;
  const auto& b = samples.b;
  const auto twice = [](const auto& v) { return v + v; };
  const auto difference = [&](const auto& outer) {
    return cf::let(b, [&](const auto& inner) { return (outer - inner) * outer; });
  };
  // clang-format off
  samples.check<test::default_width>(
      gives<float>("used twice", cf::let(a * 0.5, twice), [](Exact x) { return x; }),
      gives<std::uint8_t>("one body, nested", cf::let(cf::let(a, twice), twice),
                          [](int x) { return 4 * x; }),
      gives<std::int16_t>("inside another", cf::let(a / 2, difference),
                          [](int x, int y) { return (x / 2 - y) * (x / 2); }),
      gives<std::uint8_t>("returned as it is", cf::let(a, [](const auto& v) { return v; }),
                          [](int x) { return x; }),
      gives<std::int16_t>("unused", cf::let(a, [&](const auto&) { return b + 0; }),
                          [](int, int y) { return y; }));
  // clang-format on
}

TEST_CASE("let computes its value once") {
  const cf::Tensor<float, 1> x(test::context(), {4});
  const auto e = cf::let(cf::exp(x), [](const auto& v) { return v * v + v; });
  CHECK_THAT(cf::explain(e), Catch::Matchers::ContainsSubstring("loads 1, operations 3"));
}
