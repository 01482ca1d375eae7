#include <clfuse/core/half.hpp>
#include <cmath>
#include <cstdint>
#include <limits>

#include "support/catch.hpp"
#include "support/numbers.hpp"

namespace cf = clfuse;

static_assert(cf::half(1.0F).bits == 0x3c00 && cf::half(-2.5F) == -2.5F);
static_assert(cf::bfloat16(1.0F).bits == 0x3f80 && cf::bfloat16(-2.5F) == -2.5F);

TEST_CASE("16-bit floats have numeric limits") {
  using Half = std::numeric_limits<cf::half>;
  using Brain = std::numeric_limits<cf::bfloat16>;
  static_assert(Half::max() == 65504.0F && Half::lowest() == -65504.0F && Half::min() == 0x1p-14F);
  static_assert(Half::denorm_min() == 0x1p-24F && Half::epsilon() == 0x1p-10F);
  static_assert(Half::digits10 == 3 && Half::max_digits10 == 5 && Half::min_exponent10 == -4);
  static_assert(Brain::max() == 0x1.fep127F && Brain::min() == 0x1p-126F && Brain::digits == 8);
  static_assert(Brain::min_exponent == -125 && Brain::max_exponent10 == 38);
  CHECK((std::isinf(Half::infinity()) && std::isinf(Brain::infinity())));
  CHECK((std::isnan(Half::quiet_NaN()) && std::isnan(Brain::signaling_NaN())));
}

TEMPLATE_TEST_CASE("16-bit floats have compound assignment", "", cf::half, cf::bfloat16) {
  TestType x = 3;
  ((x += 2) *= TestType(5)) -= 1;
  x /= 8;
  CHECK(x == 3.0F);
}

TEMPLATE_TEST_CASE("every 16-bit float widens to the value of its bits", "", cf::half,
                   cf::bfloat16) {
  constexpr test::Format format = test::format_of<TestType>;
  int wrong = 0;
  test::Exact magnitude = 0;  // Each pattern is one ulp above the last.
  for (int bits = 0; bits < 0x8000; ++bits, magnitude += format.ulp(magnitude)) {
    for (const int sign : {0, 0x8000}) {
      TestType x;
      x.bits = static_cast<std::uint16_t>(sign | bits);
      const float value = x;
      const bool right = magnitude < format.overflow()    ? std::abs(value) == magnitude
                         : magnitude == format.overflow() ? std::isinf(value)
                                                          : std::isnan(value);
      wrong += !right || std::signbit(value) != (sign != 0);
    }
  }
  CHECK(wrong == 0);
}

TEMPLATE_TEST_CASE("floats round to the nearest 16-bit float, ties to even", "", cf::half,
                   cf::bfloat16) {
  constexpr test::Format format = test::format_of<TestType>;
  int wrong = 0;
  for (const float x : test::rounding_edges(format)) {
    wrong += !test::is_close(TestType(x), format.nearest(x), x, {}, test::format_of<float>);
  }
  CHECK(wrong == 0);
}
