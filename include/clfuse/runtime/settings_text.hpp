// Reads settings from text and from the environment, alike in every locale.
#pragma once

#include <clocale>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>

#include "clfuse/core/error.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

[[gnu::cold]] inline std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// ASCII only, so that the locale has no say.
[[gnu::cold]] inline std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

/// Whether the whole text is a number, in any locale. libc++ has no std::from_chars for it.
[[gnu::cold]] inline bool parse_real(std::string_view text, double& number) {
  static const locale_t plain = ::newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* end = nullptr;
  number = ::strtod_l(terminated.c_str(), &end, plain);
  return !text.empty() && end == terminated.c_str() + terminated.size();
}

/// A variable's value without surrounding blanks; empty if it is unset.
[[gnu::cold]] inline std::string_view environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value ? trim(value) : std::string_view();
}

/// The position of a variable's value among `choices`, or `otherwise` if it is unset.
[[gnu::cold]] inline int environment_choice(const char* variable,
                                            std::initializer_list<const char*> choices,
                                            int otherwise) {
  const std::string value = lowercase(environment(variable));
  if (value.empty()) return otherwise;
  std::string listed;
  int position = 0;
  for (const char* choice : choices) {
    if (value == choice) return position;
    listed = join({listed, position++ == 0 ? "" : ", ", choice});
  }
  fail({variable, ": must be one of ", listed, ": got \"", environment(variable), "\""});
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
