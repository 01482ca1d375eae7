// The two 16-bit floating-point storage types, as the host sees them.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>

namespace clfuse {

/// IEEE binary16. Converts to and from float, rounding to nearest even.
struct half {
  std::uint16_t bits = 0;

  constexpr half() = default;
  constexpr half(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7fff'ffffU;
    std::uint32_t result = 0;
    if (magnitude > 0x7f80'0000U) {
      result = 0x7e00;  // NaN
    } else if (magnitude >= std::bit_cast<std::uint32_t>(65520.0F)) {
      result = 0x7c00;  // infinity
    } else if (magnitude < std::bit_cast<std::uint32_t>(0x1p-14F)) {
      // Floats near 0.5 are spaced as subnormal halves are, so the addition does the rounding.
      result = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7ffU;
    } else {
      result = (magnitude - bias_difference + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
    }
    bits = static_cast<std::uint16_t>((word >> 16 & 0x8000U) | result);
  }

  constexpr operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    float value = static_cast<float>(magnitude) * 0x1p-24F;  // subnormal
    if (magnitude >= 0x7c00) {
      value = std::bit_cast<float>(magnitude << 13 | 0x7f80'0000U);
    } else if (magnitude >= 0x400) {
      value = std::bit_cast<float>((magnitude << 13) + bias_difference);
    }
    return (bits & 0x8000U) != 0 ? -value : value;
  }

 private:
  static constexpr std::uint32_t bias_difference = (127U - 15U) << 23;
};

/// The upper 16 bits of a float. Converts to and from float, rounding to nearest even.
struct bfloat16 {
  std::uint16_t bits = 0;

  constexpr bfloat16() = default;
  constexpr bfloat16(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (word & 0x7fff'ffffU) > 0x7f80'0000U;
    bits = static_cast<std::uint16_t>(is_nan ? 0x7fc0 : (word + 0x7fffU + (word >> 16 & 1U)) >> 16);
  }

  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

namespace detail {

template <class T>
concept ShortFloat = std::same_as<T, half> || std::same_as<T, bfloat16>;

/// The std::numeric_limits of a 16-bit float with so many bits of fraction.
template <ShortFloat T, int fraction>
class ShortFloatLimits : public std::numeric_limits<float> {
  static constexpr int one = 1 << fraction, infinite = 0x8000 - one, bias = infinite / one / 2;
  static constexpr T with_bits(int bits) {
    return std::bit_cast<T>(static_cast<std::uint16_t>(bits));
  }
  static constexpr double log10_of_2 = 0.30103;

 public:
  static constexpr bool is_iec559 = std::same_as<T, half>;
  static constexpr int digits = fraction + 1;
  static constexpr int digits10 = static_cast<int>(fraction * log10_of_2);
  static constexpr int max_digits10 = static_cast<int>(digits * log10_of_2) + 2;
  static constexpr int min_exponent = 2 - bias;
  static constexpr int max_exponent = bias + 1;
  static constexpr int min_exponent10 = static_cast<int>((min_exponent - 1) * log10_of_2);
  static constexpr int max_exponent10 = static_cast<int>(max_exponent * log10_of_2);

  static constexpr T min() noexcept { return with_bits(one); }
  static constexpr T max() noexcept { return with_bits(infinite - 1); }
  static constexpr T lowest() noexcept { return -max(); }
  static constexpr T denorm_min() noexcept { return with_bits(1); }
  static constexpr T epsilon() noexcept { return 1.0F / one; }
  static constexpr T round_error() noexcept { return 0.5F; }
  static constexpr T infinity() noexcept { return with_bits(infinite); }
  static constexpr T quiet_NaN() noexcept { return with_bits(infinite + one / 2); }
  static constexpr T signaling_NaN() noexcept { return with_bits(infinite + one / 4); }
};

}  // namespace detail

constexpr auto& operator+=(detail::ShortFloat auto& x, float y) { return x = float{x} + y; }
constexpr auto& operator-=(detail::ShortFloat auto& x, float y) { return x = float{x} - y; }
constexpr auto& operator*=(detail::ShortFloat auto& x, float y) { return x = float{x} * y; }
constexpr auto& operator/=(detail::ShortFloat auto& x, float y) { return x = float{x} / y; }

}  // namespace clfuse

template <>
class std::numeric_limits<clfuse::half>
    : public clfuse::detail::ShortFloatLimits<clfuse::half, 10> {};
template <>
class std::numeric_limits<clfuse::bfloat16>
    : public clfuse::detail::ShortFloatLimits<clfuse::bfloat16, 7> {};
