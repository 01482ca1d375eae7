// Elements as exact numbers: samples of each type, and how far a result may be from the truth.
#pragma once

#include <algorithm>
#include <bit>
#include <clfuse/core/types.hpp>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

namespace test {

/// Holds every value of every element type.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

/// A floating type, described as std::numeric_limits does.
struct Format {
  int digits = 0, min_exponent = 0, max_exponent = 0;

  Exact smallest_normal() const { return std::ldexp(1.0L, min_exponent - 1); }
  /// The power of two that infinity stands in for when a result is rounded.
  Exact overflow() const { return std::ldexp(1.0L, max_exponent); }
  Exact ulp(Exact x) const {
    return std::ldexp(1.0L, std::max(std::ilogb(x), min_exponent - 1) + 1 - digits);
  }
  /// Ties go to even.
  Exact nearest(Exact x) const {
    if (!std::isfinite(x)) return x;
    const Exact rounded = std::rint(x / ulp(x)) * ulp(x);
    return std::abs(rounded) < overflow() ? rounded : rounded * INFINITY;
  }
};

template <clfuse::Element T>
inline constexpr Format format_of{std::numeric_limits<T>::digits,
                                  std::numeric_limits<T>::min_exponent,
                                  std::numeric_limits<T>::max_exponent};
template <>
inline constexpr Format format_of<clfuse::half>{11, -13, 16};
template <>
inline constexpr Format format_of<clfuse::bfloat16>{8, -125, 128};

/// By default, none.
struct Tolerance {
  double ulps = 0;           ///< In the type that arithmetic runs in.
  double input_ulps = 0;     ///< Further ulps of the first operand, for a formula that cancels.
  bool underflows = false;   ///< A factor of the first operand may be lost below the normal range.
  bool either_zero = false;  ///< The sign of a zero is not specified.
};

inline constexpr Tolerance correctly_rounded{0.5};

/// Whether `result`, computed from `input` and stored in this format, is close enough to `exact`.
inline bool is_close(Exact result, Exact exact, Exact input, const Tolerance& tolerance,
                     const Format& stored) {
  if (std::isnan(result) || std::isnan(exact)) return std::isnan(result) && std::isnan(exact);
  if (result == exact) return tolerance.either_zero || std::signbit(result) == std::signbit(exact);
  if (std::isinf(exact)) return false;

  const bool is_narrow = stored.digits < format_of<float>.digits;
  const Format& computed = is_narrow ? format_of<float> : stored;
  result = std::clamp(result, -stored.overflow(), stored.overflow());
  exact = std::clamp(exact, -stored.overflow(), stored.overflow());
  Exact allowed = tolerance.ulps * computed.ulp(exact) + (is_narrow ? stored.ulp(exact) / 2 : 0);
  if (std::isfinite(input)) {
    allowed += tolerance.input_ulps * computed.ulp(input);
    if (tolerance.underflows) allowed += std::abs(input) * computed.smallest_normal();
  }
  return std::abs(result - exact) <= allowed;
}

/// What cast<T> gives for a float, and saturate_cast<T> for anything.
template <clfuse::Element T>
T saturated(Exact x) {
  if constexpr (std::same_as<T, bool>) {
    return x != 0;
  } else if constexpr (std::integral<T>) {
    using Limits = std::numeric_limits<T>;
    return std::isnan(x) ? 0 : static_cast<T>(std::clamp<Exact>(x, Limits::min(), Limits::max()));
  } else if constexpr (sizeof(T) == 2) {
    return static_cast<float>(x);  // PyTorch too goes by way of float.
  } else {
    return static_cast<T>(x);
  }
}

/// The ends of a type's range, and the values at which operators change their behaviour.
template <clfuse::Element T>
std::vector<Exact> special_values() {
  constexpr Format format = format_of<T>;
  std::vector<Exact> magnitudes{0, 1, 2, 3, 4, 6, 7, 100};
  if constexpr (clfuse::FloatingElement<T>) {
    const Exact normal = format.smallest_normal();
    const Exact largest = format.overflow() - format.ulp(format.overflow() / 2);
    magnitudes.insert(magnitudes.end(),
                      {format.ulp(0), normal - format.ulp(0), normal, 1e-4L, 0.1L, 0.5L,
                       1 - format.ulp(0.5L), 1.5L, 2.5L, 20.25L, 88.5L, 710, 1 / format.ulp(1) + 1,
                       largest, std::numeric_limits<Exact>::infinity(), std::nanl("")});
  } else {
    const Exact bits = 8 * sizeof(T), limit = std::ldexp(1.0L, format.digits);
    magnitudes.insert(magnitudes.end(), {bits - 1, bits, bits + 1, 32, 64, limit / 2 - 1, limit / 2,
                                         limit - 2, limit - 1, limit});
  }
  std::vector<Exact> values;
  for (const Exact magnitude : magnitudes) {
    for (const Exact value : {magnitude, -magnitude}) {
      const Exact held = saturated<T>(value);
      if (clfuse::FloatingElement<T> || std::ranges::count(values, held) == 0) {
        values.push_back(held);
      }
    }
  }
  return values;
}

/// Every value of a 16-bit format, every midpoint, the floats next to those, and some NaNs.
inline std::vector<float> rounding_edges(const Format& format) {
  std::vector<float> edges{INFINITY, -INFINITY, std::numeric_limits<float>::max()};
  for (const std::uint32_t nan : {0x7f80'0001U, 0x7fc0'0000U, 0x7fff'ffffU, 0xffff'ffffU}) {
    edges.push_back(std::bit_cast<float>(nan));
  }
  for (Exact edge = 0; edge < format.overflow(); edge += format.ulp(edge) / 2) {
    const auto x = static_cast<float>(edge);
    for (const float near : {std::nextafter(x, 0.0F), x, std::nextafter(x, INFINITY)}) {
      edges.insert(edges.end(), {near, -near});
    }
  }
  return edges;
}

/// Either sign, and any magnitude of an integer; floats are from 2^-8 to 2^8.
template <clfuse::Element T>
Exact random_value(std::mt19937_64& random) {
  const std::uint64_t bits = random();
  const int scale = static_cast<int>(random() % 64);
  if constexpr (clfuse::FloatingElement<T>) {
    return saturated<T>(std::ldexp(Exact(static_cast<std::int64_t>(bits)), scale / 4 - 70));
  } else {
    return static_cast<T>(static_cast<std::int64_t>(bits) >> scale);
  }
}

}  // namespace test
