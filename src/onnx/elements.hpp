// Elements of any type as numbers on the host.
#pragma once

#include <cstring>

#include "common.hpp"

namespace clfuse::detail::importer {

/// Holds every element exactly, 64-bit integers too.
using Exact = long double;
using Elements = std::vector<Exact>;

/// `body(T())`, where T is the C++ type for `type`.
template <int at = 0, class Body>
auto with_host_type(Type type, Body body) {
  if constexpr (at < static_cast<int>(Type::float64)) {
    if (static_cast<int>(type) != at) return with_host_type<at + 1>(type, body);
  }
  return body(HostType<static_cast<Type>(at)>());
}

inline Exact element_at(Type type, const void* place) {
  if (type == Type::boolean) return element_at(Type::uint8, place) != 0 ? 1 : 0;
  return with_host_type(type, [&]<Element T>(T value) {
    std::memcpy(static_cast<void*>(&value), place, sizeof value);
    return static_cast<Exact>(+value);
  });
}

inline Elements elements_of(const DynamicTensor& tensor) {
  std::string bytes(tensor.info().bytes(), '\0');
  tensor.read(bytes.data(), bytes.size());
  Elements elements;
  for (std::size_t at = 0; at < bytes.size(); at += traits(tensor.type()).bytes)
    elements.push_back(element_at(tensor.type(), &bytes[at]));
  return elements;
}

/// What a cast to `type` makes of a number.
/// @throws Error if it is an integer type that cannot hold it.
inline Exact rounded_to(Type type, Exact number) {
  return with_host_type(type, [&]<Element T>(T) -> Exact {
    if constexpr (std::integral<T> && !std::same_as<T, bool>) {
      if (!(number > Exact{std::numeric_limits<T>::lowest()} - 1 ||
            number == std::numeric_limits<T>::lowest()) ||
          number >= Exact{std::numeric_limits<T>::max()} + 1)
        fail({"a number in the arithmetic of shapes does not fit in ", traits(type).name});
    }
    using Computed = HostType<computed_as(type_of<T>)>;
    return +static_cast<T>(static_cast<Computed>(number));
  });
}

/// One number in every place, with no storage.
inline Symbol filled(const Sketch& sketch, Type type, const Shape& shape, Exact number) {
  if (is_floating(type)) return sketch.full(type, shape, number);
  return number < 0 ? sketch.full(type, shape, static_cast<std::int64_t>(number))
                    : sketch.full(type, shape, static_cast<std::uint64_t>(number));
}

inline Symbol constant_of(const Sketch& sketch, const TensorInfo& info, std::string_view bytes) {
  // Exporters write out masks that hide nothing.
  const bool is_uniform_mask = info.type == Type::boolean && !bytes.empty() &&
                               bytes.find_first_not_of(bytes[0]) == std::string_view::npos;
  if (info.shape.elements() == 1 || is_uniform_mask)
    return filled(sketch, info.type, info.shape, element_at(info.type, bytes.data()));
  return sketch.constant(info.type, info.shape, bytes.data(), bytes.size());
}

template <Element T>
Symbol vector_of(const Sketch& sketch, const std::vector<T>& numbers) {
  return constant_of(sketch, {type_of<T>, {numbers.size()}},
                     {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)});
}

}  // namespace clfuse::detail::importer
