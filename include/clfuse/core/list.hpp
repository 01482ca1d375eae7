// The growable array of the planner and the launcher.
#pragma once

#include <concepts>
#include <initializer_list>
#include <utility>

#include "clfuse/core/span.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Every user's build evaluates the planner once per expression and compiles it once per file.
/// Both take several times longer over std::vector's layers of calls than over this bare array.
template <Item T>
class List {
 public:
  constexpr List() = default;
  constexpr explicit List(int count, const T& item = {}) {
    reserve(count);
    while (size_ < count) items_[size_++] = item;
  }
  [[gnu::noinline]] constexpr List(const T* items, int count) {
    reserve(count);
    for (; size_ < count; ++size_) items_[size_] = items[size_];
  }
  CLFUSE_TRIVIAL constexpr List(std::initializer_list<T> items)
      : List(items.begin(), static_cast<int>(items.size())) {}
  CLFUSE_TRIVIAL constexpr explicit List(Span<T> items) : List(items.begin(), items.size()) {}
  CLFUSE_TRIVIAL constexpr List(const List& other) : List(other.items_, other.size_) {}
  CLFUSE_TRIVIAL constexpr List(List&& other) noexcept { swap(other); }
  CLFUSE_TRIVIAL constexpr List& operator=(List other) noexcept {
    swap(other);
    return *this;
  }
  [[gnu::noinline]] constexpr ~List() { delete[] items_; }

  CLFUSE_TRIVIAL constexpr int size() const { return size_; }
  CLFUSE_TRIVIAL constexpr bool empty() const { return size_ == 0; }
  CLFUSE_TRIVIAL constexpr const T* data() const { return items_; }
  CLFUSE_TRIVIAL constexpr T* begin() { return items_; }
  CLFUSE_TRIVIAL constexpr T* end() { return items_ + size_; }
  CLFUSE_TRIVIAL constexpr const T* begin() const { return items_; }
  CLFUSE_TRIVIAL constexpr const T* end() const { return items_ + size_; }
  CLFUSE_TRIVIAL constexpr T& operator[](int at) { return items_[at]; }
  CLFUSE_TRIVIAL constexpr const T& operator[](int at) const { return items_[at]; }
  CLFUSE_TRIVIAL constexpr T& back() { return items_[size_ - 1]; }
  CLFUSE_TRIVIAL constexpr const T& back() const { return items_[size_ - 1]; }

  /// Returns the new item's position.
  [[gnu::noinline]] constexpr int add(T item) {
    if (size_ == capacity_) reserve(2 * size_ + 4);
    items_[size_] = static_cast<T&&>(item);
    return size_++;
  }
  CLFUSE_TRIVIAL constexpr void truncate(int count) { size_ = count; }
  constexpr void insert(int at, T item) {
    for (int from = add(item); from > at; --from) std::swap(items_[from], items_[from - 1]);
  }
  constexpr void remove(int at) {
    for (--size_; at < size_; ++at) items_[at] = static_cast<T&&>(items_[at + 1]);
  }

  [[gnu::noinline]] constexpr void reserve(int count) {
    if (count <= capacity_) return;
    T* items = new T[static_cast<unsigned>(count)]();
    for (int at = 0; at < size_; ++at) items[at] = static_cast<T&&>(items_[at]);
    delete[] items_;
    items_ = items;
    capacity_ = count;
  }

  /// The position of the first item equal to this one, or -1.
  constexpr int find(const T& item) const {
    for (int at = 0; at < size_; ++at) {
      if (items_[at] == item) return at;
    }
    return -1;
  }

  /// A stable insertion sort: the lists sorted here hold a handful of axes.
  template <std::predicate<const T&, const T&> Before>
  constexpr void sort(Before before) {
    for (int next = 1; next < size_; ++next) {
      for (int at = next; at > 0 && before(items_[at], items_[at - 1]); --at) {
        std::swap(items_[at], items_[at - 1]);
      }
    }
  }

  constexpr bool operator==(const List& other) const {
    if (size_ != other.size_) return false;
    for (int at = 0; at < size_; ++at) {
      if (!(items_[at] == other.items_[at])) return false;
    }
    return true;
  }

 private:
  CLFUSE_TRIVIAL constexpr void swap(List& other) noexcept {
    T* const items = items_;
    const int size = size_, capacity = capacity_;
    items_ = other.items_, size_ = other.size_, capacity_ = other.capacity_;
    other.items_ = items, other.size_ = size, other.capacity_ = capacity;
  }

  T* items_ = nullptr;
  int size_ = 0;
  int capacity_ = 0;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
