// Where each element of a view lies in its storage, once the shapes are known.
#pragma once

#include <cstdint>

#include "clfuse/graph/node.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Adds `stride * (coordinate / unit % extent)` to an offset. An axis usually has one factor, with
/// unit 1, or none if it is broadcast. It has several after a reshape that joins strided axes.
struct Factor {
  int axis = 0;
  std::int64_t unit = 1;
  std::int64_t extent = 1;
  std::int64_t stride = 0;
};

/// Views fold into a layout one by one. Those that return false cannot, and leave it unusable.
struct Layout {
  std::int64_t offset = 0;
  List<Factor> factors;
  List<std::int64_t> gather_strides;  ///< One for each gather applied, to multiply its indices by.

  static Layout dense(const Shape& shape) {
    Layout layout;
    std::int64_t stride = 1;
    for (int axis = 0; axis < shape.rank(); stride *= shape.from_end(axis++)) {
      layout.add({axis, 1, shape.from_end(axis), stride});
    }
    return layout;
  }

  void add(const Factor& factor) {
    if (factor.extent > 1 && factor.stride != 0) factors.add(factor);
  }

  void relabel(AxisMap map) {
    for (Factor& factor : factors) factor.axis = map[factor.axis];
  }

  /// `numbers` are {start, count, step}. The slice may reach past either end, as a pad does.
  bool slice(int axis, const Shape& from, const Numbers& numbers) {
    std::int64_t stride = 0;
    std::int64_t reach = 0;
    if (!remove_axis(axis, from, stride)) return false;
    if (__builtin_mul_overflow(stride, numbers[1], &reach) || reach / 4 > max_elements)
      return false;
    offset += numbers[0] * stride;
    add({axis, 1, numbers[1], stride * numbers[2]});
    return true;
  }

  /// `numbers` are {count, stride, taps, dilation}.
  bool window(int axis, const Shape& from, const Numbers& numbers) {
    std::int64_t stride = 0;
    if (!remove_axis(axis, from, stride)) return false;
    for (Factor& factor : factors) ++factor.axis;
    add({axis + 1, 1, numbers[0], stride * numbers[1]});
    add({0, 1, numbers[2], stride * numbers[3]});
    return true;
  }

  bool gather(int axis, const Shape& from) {
    gather_strides.add(0);
    return remove_axis(axis, from, gather_strides.back());
  }

  bool reshape(const Shape& from, const Shape& to) {
    List<Factor> flat = flattened(from);
    factors.truncate(0);
    std::int64_t low = 1;
    for (int axis = 0; axis < to.rank(); low *= to.from_end(axis++)) {
      const std::int64_t high = low * to.from_end(axis);
      for (const Factor& factor : flat) {
        const std::int64_t top = factor.unit * factor.extent;
        const std::int64_t begin = factor.unit > low ? factor.unit : low;
        const std::int64_t end = top < high ? top : high;
        if (begin >= end) continue;
        if (begin % low != 0 || begin % factor.unit != 0 || end % begin != 0 || high % end != 0 ||
            top % end != 0) {
          return false;
        }
        add({axis, begin / low, end / begin, factor.stride * (begin / factor.unit)});
      }
    }
    return true;
  }

  bool remove_axis(int axis, const Shape& shape, std::int64_t& stride) {
    for (int at = 0; at < factors.size(); ++at) {
      if (factors[at].axis != axis) continue;
      if (factors[at].extent != shape.from_end(axis)) return false;
      stride = factors[at].stride;
      factors.remove(at);
      break;
    }
    return true;
  }

  /// Whether some axis is not described by a single stride.
  bool is_tangled(const Shape& shape) const {
    for (const Factor& factor : factors) {
      if (factor.extent != shape.from_end(factor.axis)) return true;
    }
    return false;
  }

  /// The stride of the part of an axis that starts at `unit`.
  std::int64_t stride_at(int axis, std::int64_t unit) const {
    for (const Factor& factor : factors) {
      if (factor.axis == axis && factor.unit <= unit && unit < factor.unit * factor.extent) {
        return factor.stride * (unit / factor.unit);
      }
    }
    return 0;
  }

 private:
  /// The factors of the row-major position, with neighbours that continue each other joined.
  List<Factor> flattened(const Shape& shape) const {
    List<Factor> flat = factors;
    for (Factor& factor : flat) {
      for (int axis = 0; axis < factor.axis; ++axis) factor.unit *= shape.from_end(axis);
    }
    flat.sort([](const Factor& a, const Factor& b) { return a.unit < b.unit; });
    for (int at = flat.size() - 1; at > 0; --at) {
      Factor& inner = flat[at - 1];
      if (flat[at].unit == inner.unit * inner.extent &&
          flat[at].stride == inner.stride * inner.extent) {
        inner.extent *= flat[at].extent;
        flat.remove(at);
      }
    }
    return flat;
  }
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
