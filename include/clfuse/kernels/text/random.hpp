// Counter-based random numbers: an element's value depends on its position, not on the schedule.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The key is the seed, and the counter is a
/// block number and a stream. A block of four words serves four floats or two doubles.
inline constexpr std::string_view random_source = R"cl(
  INLINE uint4 philox(const ulong block, const ulong seed, const ulong stream) {
    uint4 words = (uint4)((uint)block, (uint)(block >> 32), (uint)stream, (uint)(stream >> 32));
    uint2 key = (uint2)((uint)seed, (uint)(seed >> 32));
    UNROLLED for (int round = 0; round < 10; ++round) {
      const ulong first = (ulong)0xd2511f53u * words.x, second = (ulong)0xcd9e8d57u * words.z;
      words = (uint4)((uint)(second >> 32) ^ words.y ^ key.x, (uint)second,
                      (uint)(first >> 32) ^ words.w ^ key.y, (uint)first);
      key += (uint2)(0x9e3779b9u, 0xbb67ae85u);
    }
    return words;
  }

  // The block of each lane, where one serves 2^shift positions.
  INLINE void draw(const ulongN position, const int shift, const ulongN seed, const ulongN stream,
                   uintN* words) {
    const ulong first = LANE_AT(ulong, position, 0) >> shift;
#define DRAW(block) \
    { \
      const uint4 drawn = philox(block, LANE_AT(ulong, seed, 0), LANE_AT(ulong, stream, 0)); \
      UNROLLED for (int k = 0; k < 4; ++k) LANE(uint, words[k]) = LANE_AT(uint, drawn, k); \
    }
    if (every(convert(int, position == (first << shift) + convert(ulong, lane_numbers())))) {
      FOR_LANES DRAW(first + (lane >> shift))  // The compiler computes each block once.
    } else {
      FOR_ODD_LANES DRAW(LANE(ulong, position) >> shift)
    }
  }

  INLINE uintN by_bit(const ulongN position, const int bit, const uintN if_clear,
                      const uintN if_set) {
    return (convert(uint, position) >> bit & 1) != 0 ? if_set : if_clear;
  }

  // In [0, 1).
  INLINE floatN unit_float(const uintN word) { return convert(float, as(int, word >> 8)) * 0x1p-24f; }

  INLINE floatN uniform_float(const ulongN position, const ulongN seed, const ulongN stream) {
    uintN w[4];
    draw(position, 2, seed, stream, w);
    return unit_float(
        by_bit(position, 1, by_bit(position, 0, w[0], w[1]), by_bit(position, 0, w[2], w[3])));
  }

  // Box and Muller's method: even positions take the cosine, and odd ones the sine.
  INLINE floatN normal_float(const ulongN position, const ulongN seed, const ulongN stream) {
    uintN w[4];
    draw(position, 2, seed, stream, w);
    const floatN radius = sqrt(-2 * log_float(1 - unit_float(by_bit(position, 1, w[0], w[2]))));
    const floatN odd = convert(float, convert(int, position) & 1);
    return radius * cospi(2 * unit_float(by_bit(position, 1, w[1], w[3])) - 0.5f * odd);
  }

#ifdef cl_khr_fp64
  INLINE doubleN unit_double(const uintN high, const uintN low) {
    return convert(double, upsample(high, low) >> 11) * 0x1p-53;
  }

  INLINE doubleN uniform_double(const ulongN position, const ulongN seed, const ulongN stream) {
    uintN w[4];
    draw(position, 1, seed, stream, w);
    return unit_double(by_bit(position, 0, w[0], w[2]), by_bit(position, 0, w[1], w[3]));
  }

  INLINE doubleN normal_double(const ulongN position, const ulongN seed, const ulongN stream) {
    uintN w[4];
    draw(position, 1, seed, stream, w);
    const doubleN odd = convert(double, position & 1);
    return sqrt(-2 * log(1 - unit_double(w[0], w[1]))) *
           cospi(2 * unit_double(w[2], w[3]) - 0.5 * odd);
  }
#endif
)cl";

}  // namespace clfuse::detail
