#include <cmath>
#include <concepts>
#include <cstdint>
#include <vector>

#include "support/operator_cases.hpp"

namespace cf = clfuse;
using test::Exact;
using test::gives;

namespace {

/// Special values, and those around the limit of each integer type and the precision of each float.
template <cf::Element T>
std::vector<test::Row> rows_to_convert() {
  std::vector<test::Row> rows;
  const auto add = [&](Exact x) { rows.push_back({static_cast<Exact>(test::saturated<T>(x))}); };
  for (const Exact x : test::special_values<T>()) add(x);
  for (const int bits : {7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64}) {
    const Exact limit = std::ldexp(1.0L, bits), step = test::format_of<T>.ulp(limit / 2);
    for (const Exact offset : {-step, -1.0L, -0.5L, 0.0L, 1.0L, 3.0L, 2 * step}) {
      for (const int sign : {1, -1}) add(sign * (limit + offset));
    }
  }
  return rows;
}

template <cf::Element To, cf::Element From>
auto cast_case(const cf::Tensor<From, 1>& x) {
  const auto wrapped = [](Exact value) {
    if constexpr (std::integral<From> && std::integral<To>) {
      return static_cast<From>(value);
    } else {
      return test::saturated<To>(value);
    }
  };
  return gives<To>(cf::detail::traits(cf::detail::type_of<To>).name, cf::cast<To>(x), wrapped);
}

template <cf::Element To, cf::Element From>
auto saturating_case(const cf::Tensor<From, 1>& x) {
  return gives<To>("saturate_cast", cf::saturate_cast<To>(x), test::saturated<To>);
}

template <std::integral... Integers>
struct Targets {
  template <cf::Element From, int... widths>
  static void check() {
    const test::Samples<From> samples(rows_to_convert<From>());
    const auto& x = samples.a;
    const auto check_with = [&](const auto&... saturating) {
      samples.template check<widths...>(cast_case<bool>(x), cast_case<Integers>(x)...,
                                        cast_case<cf::half>(x), cast_case<cf::bfloat16>(x),
                                        cast_case<float>(x), cast_case<double>(x), saturating...);
    };
    if constexpr (std::integral<From> && !std::same_as<From, bool>) {
      check_with(saturating_case<Integers>(x)...);
    } else {
      check_with(saturating_case<std::int8_t>(x));  // It is cast by another name.
    }
  }
};

using AllTargets = Targets<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                           std::uint32_t, std::int64_t, std::uint64_t>;

}  // namespace

TEMPLATE_TEST_CASE("casts to every type", "", std::uint8_t, std::int16_t, std::uint16_t,
                   std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, cf::half, cf::bfloat16,
                   double) {
  AllTargets::check<TestType, 2>();
}

TEMPLATE_TEST_CASE("casts to every type, in scalar code too", "", bool, std::int8_t, float) {
  AllTargets::check<TestType, 4, 1>();
}

TEMPLATE_TEST_CASE("the device rounds to the nearest 16-bit float, ties to even", "", cf::half,
                   cf::bfloat16) {
  std::vector<test::Row> rows;
  for (const float x : test::rounding_edges(test::format_of<TestType>)) rows.push_back({x});
  const test::Samples<float> samples(rows);
  const auto nearest = [](Exact x) { return test::format_of<TestType>.nearest(x); };
  const auto narrowed = cf::cast<TestType>(samples.a);
  samples.check<test::default_width>(
      gives<TestType>("stored", narrowed, nearest),
      gives<float>("widened again", cf::cast<float>(narrowed), nearest));
}

TEST_CASE("half rounds at a cast and a store, and nowhere between", "[oclgrind]") {
  const cf::Tensor<cf::half, 1> x(test::context(), {2}, {2048, 60000});
  const auto [kept, rounded, large, stored] =
      cf::eval(cf::tuple(x + 1 - x, cf::cast<cf::half>(x + 1) - x, x * 4 / 8, x * 4));
  CHECK(kept.to_vector() == std::vector<cf::half>{1, 1});
  CHECK(rounded.to_vector() == std::vector<cf::half>{0, 0});
  CHECK(large.to_vector() == std::vector<cf::half>{1024, 30000});
  CHECK(stored.to_vector() == std::vector<cf::half>{8192, INFINITY});
}
