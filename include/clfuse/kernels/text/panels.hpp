// How matrix units see local memory and registers. Each kind of unit adds its own instructions.
//
// A crew of four warps multiplies blocks of 64 rows by n columns, 16 rows to a warp. Of each 8
// columns a work-item holds four sums: two neighbours in row `lane / 4`, from column `lane % 4 *
// 2`, and the two that lie 8 rows below.
//
// A unit's text defines:
//   multiply(sums, blocks, n, a, own, b, k, adds)    sums (+)= a * b over one SLICE
//   multiply_held(spare, sums, n, held, b, k)        sums += a * b, with a in registers as sums lie
//   multiply_words(spare, four, a, b)                the same for 8 columns and b in registers
//   begin_products(), commit_products(), await_products(pending), use_sums(sums, count)
#pragma once

#include <string_view>

namespace clfuse::detail {

/// Needs FORMAT_A and FORMAT_B (f16, bf16, tf32, s8 or u8), and the BYTES of their elements.
inline constexpr std::string_view panels_source = R"cl(
  enum { CREW = 128, SLICE = 32 / BYTES };
  INLINE uint lane_in_warp(void) { return get_local_id(0) % 32; }
  INLINE uint warp_in_crew(void) { return get_local_id(0) / 32 % 4; }

  // Eight floats, rounded, as four words.
#define PAIR JOIN(pair_, FORMAT_A)
#define PAIRS_OF(x) (uint4)(PAIR(x.s0, x.s1), PAIR(x.s2, x.s3), PAIR(x.s4, x.s5), PAIR(x.s6, x.s7))

  // A tile of a factor, `extent` in m or n by `depth` in k. Its rows run along k or across it, and
  // are cut into strips of at most 128 bytes, which lie one after another.
  typedef struct {
    local uchar* data;  // a multiple of 1024
    int extent, depth;
    bool along_k;
  } Panel;

  INLINE uint rows_in(const Panel panel) { return panel.along_k ? panel.extent : panel.depth; }

  INLINE uint pitch_of(const Panel panel) {
    const int bytes = (panel.along_k ? panel.depth : panel.extent) * BYTES;
    return bytes % 128 == 0 ? 128 : bytes % 64 == 0 ? 64 : 32;
  }

  INLINE uint offset_in(const Panel panel, const uint own, const uint k) {
    const uint row = panel.along_k ? own : k, byte = (panel.along_k ? k : own) * BYTES;
    const uint pitch = pitch_of(panel);
    return (byte / pitch * rows_in(panel) + row) * pitch + byte % pitch;
  }

  // Shuffles the 16-byte chunks of each row, so that those of a column lie in different banks.
  INLINE uint swizzled(const Panel panel, const uint offset) {
    return offset ^ (offset >> 3 & (pitch_of(panel) - 16));
  }

  // A tensor that the device can copy whole strips from by itself, with zeros beyond its edges.
  // Axis 0 runs along a panel's rows and has stride 1, and axis 1 runs across them.
  enum { BOX_RANK = 5, BOX_BYTES = 128 };
  typedef struct {
    global const uchar* data;
    int extents[BOX_RANK];
    long strides[BOX_RANK];  // in bytes
    global uchar* map;       // BOX_BYTES for the device's own description of it
  } Box;

  INLINE local uchar* place_in(const Panel panel, const uint own, const uint k) {
    return panel.data + swizzled(panel, offset_in(panel, own, k));
  }
)cl";

}  // namespace clfuse::detail
