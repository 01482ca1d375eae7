// The library's one exception type, and the joining of its messages.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

#include "clfuse/core/span.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse {

/// Thrown for bad input and for failures of the device or its driver.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// One part of a message: text, an integer, or extents, which print as "[2, 3]".
///
/// Parts are plain data, so that a message costs its caller little code to compile.
class Piece {
 public:
  CLFUSE_TRIVIAL Piece(const char* text) : text_(text) {}
  CLFUSE_TRIVIAL Piece(std::string_view text) : text_(text) {}
  CLFUSE_TRIVIAL Piece(const std::string& text) : text_(text) {}
  template <std::signed_integral Integer>
  CLFUSE_TRIVIAL Piece(Integer number)
      : kind_(Kind::integer), number_(static_cast<std::uint64_t>(number)) {}
  template <std::unsigned_integral Integer>
  CLFUSE_TRIVIAL Piece(Integer number) : kind_(Kind::natural), number_(number) {}
  template <ArrayOf<std::int64_t> Extents>
  CLFUSE_TRIVIAL Piece(const Extents& extents) : kind_(Kind::extents), extents_(extents) {}

  void append_to(std::string& message) const {
    switch (kind_) {
      case Kind::text: message += text_; break;
      case Kind::integer: message += std::to_string(static_cast<std::int64_t>(number_)); break;
      case Kind::natural: message += std::to_string(number_); break;
      case Kind::extents:
        message += '[';
        for (const std::int64_t& extent : extents_) {
          if (&extent != extents_.begin()) message += ", ";
          Piece(extent).append_to(message);
        }
        message += ']';
    }
  }

 private:
  enum class Kind { text, integer, natural, extents };
  Kind kind_ = Kind::text;
  std::string_view text_;
  std::uint64_t number_ = 0;
  Span<std::int64_t> extents_;
};

/// Joins the pieces. The result does not depend on the locale.
[[gnu::cold]] inline std::string join(std::initializer_list<Piece> pieces) {
  std::string text;
  for (const Piece& piece : pieces) piece.append_to(text);
  return text;
}

/// Throws Error. Messages read "operation: rule: values".
[[noreturn, gnu::cold]] inline void fail(std::initializer_list<Piece> pieces) {
  throw Error(join(pieces));
}

}  // namespace detail
}  // namespace clfuse
CLFUSE_END_COLD
