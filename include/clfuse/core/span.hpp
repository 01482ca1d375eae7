// A read-only view of an array.
#pragma once

#include <type_traits>

#include "clfuse/core/compile_cost.hpp"

namespace clfuse::detail {

template <class T>
concept Item = std::is_object_v<T>;

template <class R, class T>
concept ArrayOf = requires(const R& array, const T* first) {
  first = array.data();
  array.size();
};

/// std::span weighs each conversion against the range concepts, which costs a user's build more
/// than all else that the library does with it.
template <Item T>
class Span {
 public:
  constexpr Span() = default;
  CLFUSE_TRIVIAL constexpr Span(const T* first, int count) : first_(first), count_(count) {}
  template <ArrayOf<T> R>
  CLFUSE_TRIVIAL constexpr Span(const R& array)
      : Span(array.data(), static_cast<int>(array.size())) {}
  template <int count>
  CLFUSE_TRIVIAL constexpr Span(const T (&array)[count]) : Span(array, count) {}

  CLFUSE_TRIVIAL constexpr int size() const { return count_; }
  CLFUSE_TRIVIAL constexpr bool empty() const { return count_ == 0; }
  CLFUSE_TRIVIAL constexpr const T* begin() const { return first_; }
  CLFUSE_TRIVIAL constexpr const T* end() const { return first_ + count_; }
  CLFUSE_TRIVIAL constexpr const T& operator[](int at) const { return first_[at]; }

 private:
  const T* first_ = nullptr;
  int count_ = 0;
};

}  // namespace clfuse::detail
