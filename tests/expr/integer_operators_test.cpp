#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>

#include "support/operator_cases.hpp"

namespace cf = clfuse;
using test::gives;

namespace {

/// No operator on two elements overflows it, except a product.
__extension__ using Wide = __int128;

/// The low 64 bits.
Wide product(Wide a, Wide b) {
  return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
}

Wide quotient(Wide a, Wide b) { return b == 0 ? 0 : a / b; }
Wide rest(Wide a, Wide b) { return b == 0 ? 0 : a % b; }
Wide python_rest(Wide a, Wide b) { return rest(rest(a, b) + b, b); }
Wide python_quotient(Wide a, Wide b) { return quotient(a - python_rest(a, b), b); }

Wide shifted_left(Wide a, Wide count) { return count < 0 || count >= 64 ? 0 : a << count; }
Wide shifted_right(Wide a, Wide count) { return a >> (count < 0 || count > 64 ? 64 : count); }

Wide power(Wide base, Wide exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? power(base, -exponent) : 0;
  if (exponent == 0) return 1;
  return product(power(product(base, base), exponent / 2), exponent % 2 == 1 ? base : 1);
}

template <std::integral T, int width>
void check_operators() {
  const test::Samples<T> samples;
  const auto &a = samples.a, &b = samples.b, &c = samples.c;
  // clang-format off
  samples.template check<width, 1>(
      gives<T>("a + b", a + b, [](Wide x, Wide y) { return x + y; }),
      gives<T>("a - b", a - b, [](Wide x, Wide y) { return x - y; }),
      gives<T>("a * b", a * b, product),
      gives<T>("a / b", a / b, quotient),
      gives<T>("a % b", a % b, rest),
      gives<T>("floor_divide", cf::floor_divide(a, b), python_quotient),
      gives<T>("mod", cf::mod(a, b), python_rest),
      gives<T>("pow", cf::pow(a, b), power),
      gives<T>("abs", cf::abs(a), [](Wide x) { return x < 0 ? -x : x; }),
      gives<T>("sign", cf::sign(a), [](Wide x) { return std::clamp<Wide>(x, -1, 1); }),
      gives<T>("maximum", cf::maximum(a, b), fmaxl),
      gives<T>("where", cf::where(a, b, c), [](Wide x, Wide y, Wide z) { return x != 0 ? y : z; }),
      gives<T>("a << b", a << b, shifted_left),
      gives<T>("a >> b", a >> b, shifted_right),
      gives<bool>("a == b", a == b, std::equal_to<>()),
      gives<bool>("a < b", a < b, std::less<>()));
  // clang-format on
}

}  // namespace

TEMPLATE_TEST_CASE("integer arithmetic wraps round and never traps", "", std::int8_t, std::int16_t,
                   std::uint16_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t) {
  check_operators<TestType, 4>();
}

// Not under Oclgrind 21.10, which gives 255 for `condition ? 1 : 0` on vectors.
TEST_CASE("byte arithmetic wraps round and never traps", "[kernels]") {
  check_operators<std::uint8_t, test::default_width>();
}

TEMPLATE_TEST_CASE("the other operators that take integers", "", std::int8_t, std::uint64_t) {
  using T = TestType;
  const test::Samples<T> samples;
  const auto &a = samples.a, &b = samples.b, &c = samples.c;
  const auto same = [](Wide x) { return x; };
  // clang-format off
  samples.template check<4, 1>(
      gives<T>("-a", -a, [](Wide x) { return -x; }),
      gives<T>("square", cf::square(a), [](Wide x) { return product(x, x); }),
      gives<T>("minimum", cf::minimum(a, b), fminl),
      gives<T>("clamp", cf::clamp(a, b, c),
               [](Wide x, Wide low, Wide high) { return std::min(std::max(x, low), high); }),
      gives<T>("~a", ~a, [](Wide x) { return ~x; }),
      gives<bool>("a != b", a != b, std::not_equal_to<>()),
      gives<bool>("a <= b", a <= b, std::less_equal<>()),
      gives<bool>("a > b", a > b, std::greater<>()),
      gives<bool>("a >= b", a >= b, std::greater_equal<>()),
      gives<T>("a & b", a & b, std::bit_and<Wide>()),
      gives<T>("a | b", a | b, std::bit_or<Wide>()),
      gives<T>("a ^ b", a ^ b, std::bit_xor<Wide>()));
  samples.template check<4>(
      gives<T>("+a", +a, same),
      gives<T>("rounding", cf::floor(cf::ceil(cf::trunc(cf::round(cf::rint(a))))), same),
      gives<T>("fmod", cf::fmod(a, b), rest),
      gives<T>("fmax", cf::fmax(a, b), fmaxl),
      gives<T>("fmin", cf::fmin(a, b), fminl),
      gives<T>("relu", cf::relu(a), [](Wide x) { return std::max<Wide>(x, 0); }),
      gives<T>("relu6", cf::relu6(a), [](Wide x) { return std::clamp<Wide>(x, 0, 6); }),
      gives<bool>("a && b", a && b, std::logical_and<>()),
      gives<bool>("a || b", a || b, std::logical_or<>()),
      gives<bool>("!a", !a, std::logical_not<>()),
      gives<bool>("isfinite", cf::isfinite(a), [](Wide) { return true; }),
      gives<bool>("signbit", cf::signbit(a), [](Wide x) { return x < 0; }),
      gives<float>("sqrt", cf::sqrt(a), [](float x) { return std::sqrt(x); }));
  // clang-format on
}

TEST_CASE("operators on bool", "[kernels][oclgrind]") {
  const test::Samples<bool> samples;
  const auto &a = samples.a, &b = samples.b, &c = samples.c;
  const auto same = [](bool x) { return x; };
  const std::logical_and<> both;
  const std::logical_or<> either;
  // clang-format off
  samples.check<4, 1>(
      gives<bool>("a + b", a + b, either),
      gives<bool>("a * b", a * b, both),
      gives<bool>("a | b", a | b, either),
      gives<bool>("a & b", a & b, both),
      gives<bool>("a ^ b", a ^ b, std::not_equal_to<>()),
      gives<bool>("a || b", a || b, either),
      gives<bool>("a && b", a && b, both),
      gives<bool>("!a", !a, std::logical_not<>()),
      gives<bool>("~a", ~a, std::logical_not<>()),
      gives<bool>("maximum", cf::maximum(a, b), either),
      gives<bool>("minimum", cf::minimum(a, b), both),
      gives<bool>("abs, sign and square", cf::abs(cf::sign(cf::square(a))), same));
  samples.check<4, 1>(
      gives<bool>("where", cf::where(a, b, c), [](bool x, bool y, bool z) { return x ? y : z; }),
      gives<bool>("a == b", a == b, std::equal_to<>()),
      gives<bool>("a != b", a != b, std::not_equal_to<>()),
      gives<bool>("a < b", a < b, std::less<>()),
      gives<bool>("a <= b", a <= b, std::less_equal<>()),
      gives<bool>("a > b", a > b, std::greater<>()),
      gives<bool>("a >= b", a >= b, std::greater_equal<>()),
      gives<bool>("a plain true", a ^ true, std::logical_not<>()),
      gives<bool>("true from three sources", (a < b) ^ !c ^ b,
                  [](bool x, bool y, bool z) { return (!x && y) != (!z != y); }),
      gives<std::int64_t>("as a number", (a || b) + 1,
                          [](bool x, bool y) { return x || y ? 2 : 1; }),
      gives<float>("as a float", cf::sqrt(a), same));
  // clang-format on
}
