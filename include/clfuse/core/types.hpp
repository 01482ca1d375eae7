// Element types: as values for the graph, and as C++ types for the user.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "clfuse/core/half.hpp"

namespace clfuse {

enum class Type : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  index,  ///< A kernel's own offsets and extents: 32 bits, or 64 where the shapes need them.
};

/// float, double, half or bfloat16.
template <class T>
concept FloatingElement = std::same_as<T, float> || std::same_as<T, double> ||
    std::same_as<T, half> || std::same_as<T, bfloat16>;

/// What a tensor can hold: a floating type, bool, or an integer of 8 to 64 bits.
template <class T>
concept Element = FloatingElement<T> ||
    (std::integral<T> && sizeof(T) <= 8 && std::same_as<T, std::remove_cv_t<T>>);

namespace detail {

/// Ordered as promotion orders them.
enum class Category : std::uint8_t { boolean, integer, floating };

struct TypeTraits {
  const char* name;  ///< In messages and in generated source.
  int bytes;
  Category category;
  bool is_signed;
};

inline constexpr TypeTraits type_table[] = {
    {"bool", 1, Category::boolean, false},     {"char", 1, Category::integer, true},
    {"uchar", 1, Category::integer, false},    {"short", 2, Category::integer, true},
    {"ushort", 2, Category::integer, false},   {"int", 4, Category::integer, true},
    {"uint", 4, Category::integer, false},     {"long", 8, Category::integer, true},
    {"ulong", 8, Category::integer, false},    {"half", 2, Category::floating, true},
    {"bfloat16", 2, Category::floating, true}, {"float", 4, Category::floating, true},
    {"double", 8, Category::floating, true},   {"Index", 8, Category::integer, true},
};

constexpr const TypeTraits& traits(Type type) { return type_table[static_cast<int>(type)]; }
constexpr bool is_floating(Type type) { return traits(type).category == Category::floating; }
constexpr bool is_integer(Type type) { return traits(type).category == Category::integer; }
constexpr bool is_byte(Type type) { return type == Type::int8 || type == Type::uint8; }

/// The type that arithmetic runs in: half and bfloat16 are storage only.
constexpr Type computed_as(Type type) {
  return type == Type::float16 || type == Type::bfloat16 ? Type::float32 : type;
}

/// The OpenCL type that holds an element's bits in memory.
constexpr Type stored_as(Type type) {
  if (type == Type::boolean) return Type::uint8;
  return computed_as(type) != type ? Type::uint16 : type;
}

constexpr Type integer_type(int bytes, bool is_signed) {
  return static_cast<Type>(2 * std::countr_zero(static_cast<unsigned>(bytes)) +
                           (is_signed ? 1 : 2));
}

template <class T>
constexpr Type type_for() {
  if (std::same_as<T, bool>) return Type::boolean;
  if (std::integral<T>) return integer_type(sizeof(T), std::is_signed_v<T>);
  if (std::same_as<T, half>) return Type::float16;
  if (std::same_as<T, bfloat16>) return Type::bfloat16;
  return std::same_as<T, float> ? Type::float32 : Type::float64;
}

template <class T>
inline constexpr Type type_of = type_for<T>();

template <Type type>
using HostType = std::tuple_element_t<
    static_cast<int>(type),
    std::tuple<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
               std::uint32_t, std::int64_t, std::uint64_t, half, bfloat16, float, double>>;

}  // namespace detail
}  // namespace clfuse
