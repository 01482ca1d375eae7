// The sizes and targets that the families share.
#pragma once

#include <string_view>

#include "harness/bench.hpp"
#include "harness/reference.hpp"

namespace bench {

/// Elements in a large tensor: far more than any cache holds.
inline constexpr Index large = Index{1} << 26;
/// The side of a large square matrix.
inline constexpr Index side = 8192;

/// Terms of one sign, for long sums: the rounding error of one that cancels has no useful bound.
inline constexpr Range positive{0, 1};

inline constexpr std::string_view cpu_streaming = "1x eigen; 2x viennacl or 90% of copy";
inline constexpr Target near_copy{.gpu = "90% of copy"};
inline constexpr Target memory_bound{.gpu = "80% of copy; 1x pytorch"};

}  // namespace bench
