// The geometry of a window that slides along one axis.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clfuse/graph/view_rules.hpp"

namespace clfuse::detail {

struct Sliding {
  std::int64_t extent;  ///< Of the input.
  std::int64_t taps;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t before;  ///< Padding.
  std::int64_t after;
  bool rounds_up = false;

  std::int64_t reach() const { return dilation * (taps - 1) + 1; }

  /// As in PyTorch, rounding up never adds a window that starts beyond the input.
  std::int64_t count() const {
    const std::int64_t room = before + extent + after - reach();
    const std::int64_t last = rounds_up ? divide_up(room, stride) : room / stride;
    return last + (rounds_up && last * stride >= before + extent ? 0 : 1);
  }

  /// @throws Error, which names `input`, for options out of range.
  void check_options(const char* operation, const Shape& input) const {
    constexpr std::int64_t most = 1 << 28;
    if (std::min({taps, stride, dilation}) < 1 || std::min(before, after) < 0 ||
        std::max({taps, stride, dilation, before, after}) > most) {
      fail({operation,
            ": window, stride and dilation must be from 1 to 2^28, and padding from 0: window ",
            taps, ", stride ", stride, ", dilation ", dilation, ", padding ", before, " and ",
            after, ", input ", input});
    }
  }

  /// @throws Error for those, or if no window fits.
  void check(const char* operation, const Shape& input) const {
    check_options(operation, input);
    if (reach() > before + extent + after) {
      fail({operation, ": the window is larger than the padded input: it spans ", reach(), " of ",
            before + extent + after, ", input ", input});
    }
  }

  /// Of a pad that covers every window.
  Numbers padded() const { return placement_numbers(before, (count() - 1) * stride + reach()); }
  Numbers windows() const {
    return {count(), count() > 1 ? stride : 1, taps, taps > 1 ? dilation : 1};
  }
};

}  // namespace clfuse::detail
