// Elementwise functions: those of <cmath>, and their usual companions.
#pragma once

#include <cstdint>
#include <limits>

#include "clfuse/expr/apply.hpp"

namespace clfuse {
namespace detail {

template <bool is_computed_as_stored>
void check_nextafter() {
  static_assert(is_computed_as_stored,
                "nextafter: it does not take half or bfloat16, which are computed in float");
}

}  // namespace detail

auto abs(const Expression auto& x) { return detail::apply<detail::op::abs>(x); }
auto sign(const Expression auto& x) { return detail::apply<detail::op::sign>(x); }
auto square(const Expression auto& x) { return detail::apply<detail::op::square>(x); }
auto floor(const Expression auto& x) { return detail::apply<detail::op::floor>(x); }
auto ceil(const Expression auto& x) { return detail::apply<detail::op::ceil>(x); }
auto trunc(const Expression auto& x) { return detail::apply<detail::op::trunc>(x); }
auto fabs(const Expression auto& x) { return detail::apply<detail::op::abs>(x); }
/// Halves round away from zero, as in <cmath>.
auto round(const Expression auto& x) { return detail::apply<detail::op::round>(x); }
/// Halves round to even.
auto rint(const Expression auto& x) { return detail::apply<detail::op::rint>(x); }
auto nearbyint(const Expression auto& x) { return detail::apply<detail::op::rint>(x); }

// These give float for integers and bool.
auto reciprocal(const Expression auto& x) { return detail::apply<detail::op::reciprocal>(x); }
auto sqrt(const Expression auto& x) { return detail::apply<detail::op::sqrt>(x); }
auto rsqrt(const Expression auto& x) { return detail::apply<detail::op::rsqrt>(x); }
auto cbrt(const Expression auto& x) { return detail::apply<detail::op::cbrt>(x); }
auto exp(const Expression auto& x) { return detail::apply<detail::op::exp>(x); }
auto exp2(const Expression auto& x) { return detail::apply<detail::op::exp2>(x); }
auto expm1(const Expression auto& x) { return detail::apply<detail::op::expm1>(x); }
auto log(const Expression auto& x) { return detail::apply<detail::op::log>(x); }
auto log2(const Expression auto& x) { return detail::apply<detail::op::log2>(x); }
auto log10(const Expression auto& x) { return detail::apply<detail::op::log10>(x); }
auto log1p(const Expression auto& x) { return detail::apply<detail::op::log1p>(x); }
auto logb(const Expression auto& x) { return detail::apply<detail::op::logb>(x); }
auto sin(const Expression auto& x) { return detail::apply<detail::op::sin>(x); }
auto cos(const Expression auto& x) { return detail::apply<detail::op::cos>(x); }
auto tan(const Expression auto& x) { return detail::apply<detail::op::tan>(x); }
auto asin(const Expression auto& x) { return detail::apply<detail::op::asin>(x); }
auto acos(const Expression auto& x) { return detail::apply<detail::op::acos>(x); }
auto atan(const Expression auto& x) { return detail::apply<detail::op::atan>(x); }
auto sinh(const Expression auto& x) { return detail::apply<detail::op::sinh>(x); }
auto cosh(const Expression auto& x) { return detail::apply<detail::op::cosh>(x); }
auto tanh(const Expression auto& x) { return detail::apply<detail::op::tanh>(x); }
auto asinh(const Expression auto& x) { return detail::apply<detail::op::asinh>(x); }
auto acosh(const Expression auto& x) { return detail::apply<detail::op::acosh>(x); }
auto atanh(const Expression auto& x) { return detail::apply<detail::op::atanh>(x); }
auto erf(const Expression auto& x) { return detail::apply<detail::op::erf>(x); }
auto erfc(const Expression auto& x) { return detail::apply<detail::op::erfc>(x); }
auto tgamma(const Expression auto& x) { return detail::apply<detail::op::tgamma>(x); }
auto lgamma(const Expression auto& x) { return detail::apply<detail::op::lgamma>(x); }
auto atan2(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::atan2>(a, b);
}
auto hypot(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::hypot>(a, b);
}
auto remainder(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::remainder>(a, b);
}
auto copysign(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::copysign>(a, b);
}
auto fdim(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::fdim>(a, b);
}
/// The exponent is truncated to an integer.
auto ldexp(const Operable auto& x, const Beside<decltype(x)> auto& exponent) {
  return detail::apply<detail::op::ldexp>(x, exponent);
}
auto scalbn(const Operable auto& x, const Beside<decltype(x)> auto& exponent) {
  return ldexp(x, exponent);
}
auto nextafter(const Operable auto& from, const Beside<decltype(from)> auto& to) {
  auto next = detail::apply<detail::op::nextafter>(from, to);
  if constexpr (!Sketched<decltype(next)>) {
    detail::check_nextafter<sizeof(element_t<decltype(next)>) >= sizeof(float)>();
  } else if (detail::computed_as(next.type()) != next.type()) {
    detail::fail({"nextafter: it does not take half or bfloat16, which are computed in float"});
  }
  return next;
}
auto lerp(const Operable auto& a, const Operable auto& b,
          const Beside<decltype(a), decltype(b)> auto& t) {
  return detail::apply<detail::op::lerp>(a, b, t);
}
auto fma(const Operable auto& a, const Operable auto& b,
         const Beside<decltype(a), decltype(b)> auto& c) {
  return detail::apply<detail::op::fma>(a, b, c);
}

auto isnan(const Expression auto& x) { return detail::apply<detail::op::isnan>(x); }
auto isinf(const Expression auto& x) { return detail::apply<detail::op::isinf>(x); }
auto isfinite(const Expression auto& x) { return detail::apply<detail::op::isfinite>(x); }
auto isnormal(const Expression auto& x) {
  const bool is_half = detail::element_type(x) == Type::float16;
  return detail::apply<detail::op::isnormal>(x, is_half ? +std::numeric_limits<half>::min() : 0.0F);
}
auto signbit(const Expression auto& x) { return detail::apply<detail::op::signbit>(x); }

/// An integer to a negative power is 0, unless it is 1 or -1.
auto pow(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::pow>(a, b);
}
auto fmod(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::fmod>(a, b);
}
/// As Python's //.
auto floor_divide(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::floor_divide>(a, b);
}
/// As Python's %: the result has the sign of b.
auto mod(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::mod>(a, b);
}
/// These two skip a NaN.
auto fmax(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::fmax>(a, b);
}
auto fmin(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::fmin>(a, b);
}
/// These three pass a NaN on.
auto maximum(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::maximum>(a, b);
}
auto minimum(const Operable auto& a, const Beside<decltype(a)> auto& b) {
  return detail::apply<detail::op::minimum>(a, b);
}
auto clamp(const Operable auto& x, const Operable auto& low,
           const Beside<decltype(x), decltype(low)> auto& high) {
  return detail::apply<detail::op::clamp>(x, low, high);
}
/// Both a and b are always computed.
auto where(const Operable auto& condition, const Operable auto& a,
           const Beside<decltype(condition), decltype(a)> auto& b) {
  return detail::apply<detail::op::where>(condition, a, b);
}

/// Integers wrap round. A float truncates and saturates, and NaN becomes 0.
template <Element T>
auto cast(const Expression auto& x) {
  return detail::make_node<detail::Convert<detail::op::cast, detail::type_of<T>>>({}, x);
}

/// As cast, but integers saturate too.
template <Element T>
auto saturate_cast(const Expression auto& x) {
  return detail::make_node<detail::Convert<detail::op::saturate_cast, detail::type_of<T>>>({}, x);
}

auto lround(const Expression auto& x) { return cast<std::int64_t>(round(x)); }
auto lrint(const Expression auto& x) { return cast<std::int64_t>(rint(x)); }

/// The lowest int32_t for 0, and the highest for an infinity or NaN.
auto ilogb(const Expression auto& x) {
  return cast<std::int32_t>(fmin(logb(x), std::numeric_limits<float>::infinity()));
}

}  // namespace clfuse
