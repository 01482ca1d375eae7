// One step with its shapes known: all that a schedule needs to know of it.
#pragma once

#include <cstdint>

#include "clfuse/codegen/arguments.hpp"
#include "clfuse/codegen/factor_forms.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// An input, an output or an index, in the order of the argument layout.
struct Slot {
  ArgumentKind kind = ArgumentKind::input;
  int bytes = 0;              ///< Of an element. An index has none.
  std::int64_t elements = 0;  ///< In its storage.
  std::int64_t offset = 0;
  std::int64_t gather_bits = 0;  ///< Its gather strides or-ed together, for their alignment.
  int pass = 0;                  ///< That first uses it.
  bool masked = false;
  bool steers = false;     ///< Has a say in which element a scatter writes.
  bool empty = false;      ///< It has no elements to read.
  bool per_row = false;    ///< An output with one element for each row of a reduction.
  bool rewritten = false;  ///< An input whose storage the kernel also writes.
  bool in_place = false;   ///< An output that the kernel also reads.
  bool unpadded = false;   ///< A user's buffer, in which a load must not go past the wanted lanes.
};

struct Axis {
  std::int64_t extent = 1;
  bool along_row = false;       ///< Reduced or scanned.
  List<std::int64_t> strides;   ///< For each slot.
  std::int64_t steps = extent;  ///< In which a skeleton walks it.
  bool is_depth = false;        ///< Of attention, or the sum of a nested product.
};

constexpr std::int64_t magnitude(std::int64_t x) { return x < 0 ? -x : x; }

struct Problem {
  List<Slot> slots;
  List<Axis> axes;          ///< Outermost first.
  bool wide = false;        ///< Offsets need 64 bits.
  bool ordered = false;     ///< The order of the elements of a row, or of a scatter, matters.
  bool across = false;      ///< Vectors lie across the rows. The schedule decides.
  bool adds = false;        ///< Of a scatter.
  bool floating = false;    ///< Whether the first output is.
  std::int64_t wanted = 0;  ///< Of a sort: how many positions in each row.
  int passes = 0;
  int partial_words = 0;  ///< Of the reductions of one pass, for one row.
  int term_bytes = 0;     ///< Of the anchor.
  int kept_bytes = 0;
  int operations = 0;
  Type type = Type::float32;  ///< Of the anchor.
  bool is_distance = false;   ///< A product whose term is not a * b.
  bool has_nested = false;    ///< A product whose first factor holds another, in two more passes.
  FactorForm factors[most_factors] = {};

  int first_output() const {
    int slot = 0;
    while (slots[slot].kind != ArgumentKind::output) ++slot;
    return slot;
  }

  /// The largest element in memory.
  int widest_bytes() const {
    int bytes = 1;
    for (const Slot& slot : slots) bytes = slot.bytes > bytes ? slot.bytes : bytes;
    return bytes;
  }

  std::int64_t elements(bool along_row) const {
    std::int64_t count = 1;
    for (const Axis& axis : axes) count *= axis.along_row == along_row ? axis.extent : 1;
    return count;
  }

  /// The bytes of memory that a slot covers.
  std::int64_t footprint(int slot) const {
    std::int64_t bytes = slots[slot].bytes;
    for (const Axis& axis : axes) bytes *= axis.strides[slot] != 0 ? axis.extent : 1;
    return bytes;
  }

  /// Orders the axes as they lie in one slot, puts those of a row last, and joins the neighbours
  /// that are one run in every slot.
  void arrange_like(int slot) {
    axes.sort([&](const Axis& a, const Axis& b) {
      if (a.along_row || b.along_row) {
        if (a.along_row != b.along_row || ordered) return !a.along_row;
      }
      // Unsigned, so that a broadcast axis sorts as the outermost.
      return static_cast<std::uint64_t>(magnitude(a.strides[slot]) - 1) >
             static_cast<std::uint64_t>(magnitude(b.strides[slot]) - 1);
    });
    for (int at = axes.size() - 1; at > 0; --at) {
      if (!continues(axes[at - 1], axes[at])) continue;
      axes[at].steps = axes[at].extent *= axes[at - 1].extent;
      axes.remove(at - 1);
    }
  }

  /// Whether the slot is one contiguous run, or one element, over the whole space.
  bool is_flat(int slot) const {
    std::int64_t run = axes.back().strides[slot];
    if (run != 0 && run != 1) return false;
    for (int at = axes.size() - 1; at >= 0; run *= axes[at--].extent) {
      if (axes[at].strides[slot] != run) return false;
    }
    return true;
  }

 private:
  static bool continues(const Axis& outer, const Axis& inner) {
    for (int slot = 0; slot < outer.strides.size(); ++slot) {
      if (outer.strides[slot] != inner.strides[slot] * inner.extent) return false;
    }
    return outer.along_row == inner.along_row && outer.is_depth == inner.is_depth;
  }
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
