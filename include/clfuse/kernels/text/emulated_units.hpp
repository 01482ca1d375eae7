// Matrix units in plain OpenCL C, so that their skeletons run on any device. panels.hpp has the
// interface. A whole group does everything in step, and so must make every call together.
#pragma once

#include <string_view>

namespace clfuse::detail {

inline constexpr std::string_view emulated_source = R"cl(
#define DEFINE_PAIR(format, narrowed) \
    INLINE uint pair_##format(const float low, const float high) { \
      floatN both = low; \
      both.s1 = high; \
      return as_uint(narrowed(both).s01); \
    }
  DEFINE_PAIR(f16, to_half)
  DEFINE_PAIR(bf16, to_bfloat16)

  // The element in the low bits of a word.
#define value_f16(word) from_half((ushort)(word)).s0
#define value_bf16(word) as_float((word) << 16)
#define value_tf32(word) as_float((word)&0xffffe000)
#define value_s8(word) (char)(word)
#define value_u8(word) (uchar)(word)

  INLINE uint bits_in(const Panel panel, const uint own, const uint k) {
    local const uchar* at = place_in(panel, own, k);
    return BYTES == 1 ? *at : BYTES == 2 ? *(local const ushort*)at : *(local const uint*)at;
  }

  // `a` has this work-item's upper and lower row of a slice.
  INLINE void multiply_rows(Real* sums, const int n, const Real* a, const Panel b, const int k,
                            const bool adds) {
    _Pragma("nounroll") for (int at = 0; at < n / 2; ++at) {
      const uint column = at / 4 * 8 + lane_in_warp() % 4 * 2 + at % 2;
      Real sum = 0;
      _Pragma("nounroll") for (int i = 0; i < SLICE; ++i) {
        sum += a[at / 2 % 2 * SLICE + i] * JOIN(value_, FORMAT_B)(bits_in(b, column, k + i));
      }
      sums[at] = adds ? sums[at] + sum : sum;
    }
  }

  INLINE void multiply(Real* sums, const int blocks, const int n, const Panel a, const uint own,
                       const Panel b, const int k, const bool adds) {
    for (int block = 0; block < blocks; ++block) {
      const uint row = own + 64 * block + 16 * warp_in_crew() + lane_in_warp() / 4;
      Real rows[2 * SLICE];
      _Pragma("nounroll") for (int i = 0; i < 2 * SLICE; ++i) {
        rows[i] = JOIN(value_, FORMAT_A)(bits_in(a, row + i / SLICE * 8, k + i % SLICE));
      }
      multiply_rows(sums + block * n / 2, n, rows, b, k, adds);
    }
  }

  INLINE void meet_warp(void) { barrier(CLK_LOCAL_MEM_FENCE); }

  // `spare` is local memory of the warp's own.
  INLINE void multiply_held(local uint* spare, Real* sums, const int n, const uint* held,
                            const Panel b, const int k) {
    for (int i = 0; i < 4; ++i) spare[4 * lane_in_warp() + i] = held[i];
    meet_warp();
    Real rows[2 * SLICE];
    _Pragma("nounroll") for (int i = 0; i < 32; ++i) {
      const uint holder = lane_in_warp() / 4 * 4 + i % 8 / 2;
      rows[i] = JOIN(value_, FORMAT_A)(spare[4 * holder + i % 16 / 8 * 2 + i / 16] >> i % 2 * 16);
    }
    multiply_rows(sums, n, rows, b, k, true);
    meet_warp();
  }

  // A work-item's two words of b are of column `lane / 4`, and lie along k as those of a row do.
  INLINE void multiply_words(local uint* spare, Real* four, const uint4 a, const uint2 b) {
    vstore4(a, lane_in_warp(), spare);
    vstore2(b, lane_in_warp(), spare + 128);
    meet_warp();
    _Pragma("nounroll") for (int i = 0; i < 4 * 16; ++i) {
      const int at = i / 16, k = i % 16, holder = k % 8 / 2, shift = k % 2 * 16;
      const uint of_a = spare[4 * (lane_in_warp() / 4 * 4 + holder) + k / 8 * 2 + at / 2];
      const uint of_b = spare[128 + 2 * ((lane_in_warp() % 4 * 2 + at % 2) * 4 + holder) + k / 8];
      four[at] += JOIN(value_, FORMAT_A)(of_a >> shift) * JOIN(value_, FORMAT_B)(of_b >> shift);
    }
    meet_warp();
  }

  INLINE uint swap_in_warp(local uint* spare, const uint word, const int distance) {
    spare[lane_in_warp()] = word;
    meet_warp();
    const uint other = spare[lane_in_warp() ^ distance];
    meet_warp();
    return other;
  }

  INLINE void copy_chunk(local uchar* to, global const uchar* from, const uint bytes) {
    _Pragma("nounroll") for (int i = 0; i < 16; ++i) to[i] = i < bytes ? from[i] : 0;
  }

  INLINE void copy_strip(const Panel panel, local uchar* to, const Box* box, const int* from,
                         local ulong* signal) {
    const uint pitch = pitch_of(panel);
    _Pragma("nounroll") for (uint offset = 0; offset < rows_in(panel) * pitch; ++offset) {
      const int along = from[0] * BYTES + offset % pitch, row = from[1] + offset / pitch;
      long at = along + row * box->strides[1];
      for (int axis = 2; axis < BOX_RANK; ++axis) at += from[axis] * box->strides[axis];
      const bool is_inside = along < box->extents[0] * BYTES && row < box->extents[1];
      to[swizzled(panel, offset)] = is_inside ? box->data[at] : 0;
    }
  }

#define describe_box(box, panel, draft)
#define raise_after_strips(signal, bytes)

#define take_baton(crew)
#define pass_baton(next)
#define meet_crew(crew) meet_warp()
#define same_in_warp(word) (word)

#define open_signal(signal, count)
#define raise_signal(signal)
#define raise_after_copies(signal)
#define await_signal(signal, parity) barrier(CLK_LOCAL_MEM_FENCE)
#define publish_stores()
#define begin_products()
#define commit_products()
#define await_products(pending)
#define use_sums(sums, count)
)cl";

}  // namespace clfuse::detail
