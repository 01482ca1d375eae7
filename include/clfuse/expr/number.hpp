// A plain scalar on its way into an expression.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "clfuse/core/types.hpp"
#include "clfuse/launch/statement.hpp"

namespace clfuse {

/// A plain number: any element type, or long double.
template <class T>
concept Scalar = Element<std::remove_cvref_t<T>> || std::floating_point<std::remove_cvref_t<T>>;

namespace detail {

class Number {
 public:
  Number() = default;
  template <Scalar T>
  explicit Number(T value) : real_(static_cast<double>(value)) {
    if constexpr (std::integral<T>) bits_ = static_cast<std::uint64_t>(+value);
    // Rounding to double and then to float could round twice.
    single_ = static_cast<float>(value);
  }

  /// The scalar as an operand of `type`, which is floating if the number is.
  /// @throws Error if it is an integer that `type` cannot hold, unless it `wraps`.
  [[gnu::noinline]] void write(Operand& operand, Type type, const char* operation,
                               bool wraps) const {
    std::int64_t word = 0;
    const auto put = [&](auto value) { std::memcpy(&word, &value, sizeof value); };
    if (type == Type::boolean) {
      put(static_cast<std::uint8_t>(real_ != 0));
    } else if (is_floating(type)) {
      type == Type::float64 ? put(real_) : put(single_);
    } else {
      if (!wraps) expect_fit(bits_, real_ < 0, type, operation);
      switch (traits(type).bytes) {
        case 1: put(static_cast<std::uint8_t>(bits_)); break;
        case 2: put(static_cast<std::uint16_t>(bits_)); break;
        case 4: put(static_cast<std::uint32_t>(bits_)); break;
        default: put(bits_);
      }
    }
    // Copies of one scalar share a serial number, by which a launch can merge what depends on them.
    static thread_local std::int64_t serial = 0;
    operand.numbers = {word, ++serial};
    operand.is_scalar = true;
  }

 private:
  double real_ = 0;
  float single_ = 0;
  std::uint64_t bits_ = 0;
};

}  // namespace detail
}  // namespace clfuse
