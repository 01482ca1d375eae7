// What the benchmarks need to know of each element type.
#pragma once

#include <clfuse/clfuse.hpp>

#include <cstdint>
#include <string_view>

namespace bench {

struct ElementInfo {
  std::string_view pytorch_name;
  /// The relative error that a result may have.
  double tolerance = 0;
};

template <class T>
inline constexpr ElementInfo element_info{};
template <>
inline constexpr ElementInfo element_info<float>{"float32", 1e-4};
template <>
inline constexpr ElementInfo element_info<clfuse::half>{"float16", 1e-3};
template <>
inline constexpr ElementInfo element_info<clfuse::bfloat16>{"bfloat16", 8e-3};
template <>
inline constexpr ElementInfo element_info<std::uint8_t>{"uint8"};
template <>
inline constexpr ElementInfo element_info<std::int64_t>{"int64"};

template <class T>
concept Element = !element_info<T>.pytorch_name.empty();

}  // namespace bench
