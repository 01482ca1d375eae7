// Writes source text into a plain buffer, at compile time or at run time.
#pragma once

#include "clfuse/core/types.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Goes on counting when the buffer is full, so that a second try can be given enough room.
/// Independent of the locale.
class Text {
 public:
  constexpr Text(char* buffer, int capacity) : buffer_(buffer), capacity_(capacity) {}

  constexpr int size() const { return size_; }
  constexpr bool fits() const { return size_ <= capacity_; }

  /// Writes up to the first `stop` or the end, and returns where it stopped.
  [[gnu::noinline]] constexpr const char* write_until(const char* text, char stop) {
    int size = size_;
    for (; *text != 0 && *text != stop; ++text, ++size) {
      if (size < capacity_) buffer_[size] = *text;
    }
    size_ = size;
    return text;
  }

  constexpr Text& operator<<(const char* text) {
    write_until(text, 0);
    return *this;
  }

  [[gnu::noinline]] constexpr Text& operator<<(int natural) {
    if (natural > 9) *this << natural / 10;
    if (size_ < capacity_) buffer_[size_] = static_cast<char>('0' + natural % 10);
    ++size_;
    return *this;
  }

  constexpr Text& operator<<(Type type) { return *this << traits(type).name; }

 private:
  char* buffer_;
  int capacity_;
  int size_ = 0;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
