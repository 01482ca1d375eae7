// Vector loads and stores. None leaves its buffer, and a store touches only the lanes asked for.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// Needs ON_CPU, and SIMT: the schedules are a GPU's.
inline constexpr std::string_view memory_source = R"cl(
  typedef struct {
    bool piecemeal;  // a constant: some lanes may be wanted without the others
    uint wanted;     // one bit for each lane
    Index first;
    IndexN each;
  } Address;

  INLINE Address address_of(const Layout* layout, const int mode, const Position* p) {
    const Address address = {p->ragged, p->live, offset_of(layout, p),
                             offsets_of(layout, mode % EXACT, p)};
    return address;
  }

  // Beneath a pad or a gather: only the lanes of `mask`, each moved by its `shift`.
  INLINE Address masked(Address address, const boolN mask, const IndexN shift) {
    address.piecemeal = true;
    address.wanted &= lane_bits(mask);
    address.first += LANE_AT(Index, shift, 0);
    address.each += shift;
    return address;
  }

  INLINE bool lanes_agree(const IndexN x) { return every(convert(int, x == LANE_AT(Index, x, 0))); }

  // GPUs split unaligned vectors, and those of small elements, into many accesses. So they move
  // aligned chunks of up to four words instead. Buffers end on such a boundary.
  enum { MOST_WORDS = 2 * WIDTH };

  INLINE void read_chunk(global const uint* from, const int count, const bool wanted, uint* words) {
    uint4 chunk = 0;
    if (wanted && count == 4) chunk = *(global const uint4*)from;
    if (wanted && count == 2) chunk.lo = *(global const uint2*)from;
    if (wanted && count == 1) chunk.x = *from;
    UNROLLED for (int k = 0; k < 4; ++k) if (k < count) words[k] = LANE_AT(uint, chunk, k);
  }

  // Reads the chunks that hold the wanted lanes of a run of `size`-byte elements, and shifts the
  // run to the start of `words`.
  INLINE void read_words(global const uchar* data, const int size, const Index start,
                         const bool aligned, uint wanted, uint* words) {
    const int count = WIDTH * size / 4, chunk = count < 4 ? count : 4, per_chunk = 4 * chunk / size;
    const int skipped = aligned ? 0 : start & (per_chunk - 1);
    global const uint* from = (global const uint*)(data + (long)(start - skipped) * size);
    wanted <<= skipped;
    UNROLLED for (int k = 0; k <= MOST_WORDS / 4 + 1; ++k) {
      const bool is_wanted = wanted >> k * per_chunk & ((1u << per_chunk) - 1);
      if (k * chunk < count + (aligned ? 0 : chunk))
        read_chunk(from + k * chunk, chunk, is_wanted, words + k * chunk);
    }
    const int bytes = skipped * size;
    UNROLLED for (int k = 0; k <= MOST_WORDS + 1; ++k) if (k <= count + 1 && chunk > 2) words[k] =
        bytes & 8 ? words[k + 2] : words[k];
    UNROLLED for (int k = 0; k <= MOST_WORDS; ++k) if (k <= count && chunk > 1) words[k] =
        bytes & 4 ? words[k + 1] : words[k];
    UNROLLED for (int k = 0; k < MOST_WORDS; ++k) if (k < count) words[k] =
        upsample(words[k + 1], words[k]) >> (bytes & 3) * 8;
  }

  INLINE void write_words(global uint* to, const int count, const uint* words) {
    if (count == 1) *to = words[0];
    if (count == 2) *(global uint2*)to = (uint2)(words[0], words[1]);
    UNROLLED for (int k = 0; k < 8; k += 4) {
      if (k + 4 <= count)
        *(global uint4*)(to + k) = (uint4)(words[k], words[k + 1], words[k + 2], words[k + 3]);
    }
  }

  // A rare path. Rolled up it builds sooner on a CPU, but on a GPU it would spill to memory.
#if ON_CPU
#define FOR_ODD_LANES _Pragma("nounroll") for (int lane = 0; lane < WIDTH; ++lane)
#else
#define FOR_ODD_LANES FOR_LANES
#endif

  // Of a loop in this form over part of a run, a CPU's compiler makes one masked instruction.
  // Clang 11 would drop the mask of the load, and so leave the buffer.
#if ON_CPU && !SIMT && __clang_major__ >= 14
#define MASKS true
#define FOR_MASKED_LANES \
    _Pragma("clang loop vectorize(assume_safety) vectorize_width(WIDTH) unroll(disable)") for ( \
        int lane = 0; lane < WIDTH; ++lane)
#else
#define MASKS false
#define FOR_MASKED_LANES FOR_LANES
#endif

  // Bypasses the cache, which spares a CPU reading the lines that it is about to overwrite.
#define store_streamed(value, pointer) (*(pointer) = (value))
#if ON_CPU && defined(__has_builtin)
#if __has_builtin(__builtin_nontemporal_store)
#undef store_streamed
#define store_streamed __builtin_nontemporal_store
#endif
#endif

  // A CPU's own prefetcher stops at each page. Only drivers that compile for the CPU itself have
  // this.
#if !SIMT && (defined(__x86_64__) || defined(__aarch64__))
#define fetch_beyond(pointer) __builtin_prefetch((global const char*)(pointer) + 1536)
#else
#define fetch_beyond(pointer)
#endif

#define BY_WORDS(T) (SIMT && WIDTH > 1 && sizeof(T##N) >= 4)
#define WORD_OF(T, lane) ((lane) * sizeof(T) / 4)
#define BIT_OF(T, lane) ((lane) * sizeof(T) % 4 * 8)

  // The image holds a whole buffer in rows of 2^IMAGE_SHIFT pixels, with four elements in each.
#ifdef IMAGE_SLOT
  constant sampler_t by_pixel = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
#define DEFINE_IMAGE_LOAD(T) \
    INLINE T##N load_pixels_##T(read_only image2d_t image, const Address from) { \
      T##N value = 0; \
      UNROLLED for (int k = 0; k < WIDTH / 4; ++k) { \
        const int pixel = (from.first >> 2) + k; \
        const int2 place = (int2)(pixel & ((1 << IMAGE_SHIFT) - 1), pixel >> IMAGE_SHIFT); \
        const uint4 bits = from.wanted ? read_imageui(image, by_pixel, place) : 0; \
        if (sizeof(T) == 1) LANE_AT(uchar4, value, k) = convert_uchar4(bits); \
        if (sizeof(T) == 2) LANE_AT(ushort4, value, k) = convert_ushort4(bits); \
        if (sizeof(T) == 4) LANE_AT(uint4, value, k) = bits; \
      } \
      return value; \
    }
#else
#define DEFINE_IMAGE_LOAD(T)
#endif

  // Whether a load may touch unwanted lanes beside the wanted ones.
#define IS_LOOSE(T, mode) (mode < EXACT && (BY_WORDS(T) || (!SIMT && sizeof(T##N) <= 64)))

  // A macro, so that the compiler sees only the one way. Left to find it, NVIDIA's would first
  // optimise all the others, again at each level of inlining, which doubles the time of a build.
#define LOAD_AS(T, mode, data, from) \
    (mode % EXACT == EMPTY       ? (T##N)0 \
     : mode % EXACT == BROADCAST ? load_one_##T(data, from) \
     : mode % EXACT == STRIDED   ? load_lanes_##T(data, from) \
     : mode % EXACT == REVERSED \
         ? load_reversed_##T(data, from, !SIMT || (IS_LOOSE(T, mode) && sizeof(T) < 4)) \
     : IS_LOOSE(T, mode) && (mode == ALIGNED || SIMT) \
         ? load_run_##T(data, from.first, mode == ALIGNED, from.wanted) \
         : load_exactly_##T(data, from, mode % EXACT == ALIGNED))

  // On a GPU the usual paths have no branch, only loads under a condition, so that all the loads of
  // a work-item are under way before it waits for the first.
#define DEFINE_ACCESS(T) \
    INLINE T##N load_run_##T(global const T* data, Index start, bool aligned, uint wanted) { \
      T##N value = 0; \
      fetch_beyond(data + start); \
      if (!BY_WORDS(T)) \
        return !wanted   ? value \
               : aligned ? *(global const T##N*)(data + start) \
                         : load_vector(data + start); \
      uint words[MOST_WORDS + 8] = {0}; \
      read_words((global const uchar*)data, sizeof(T), start, aligned, wanted, words); \
      if (sizeof(T) < 4) { \
        FOR_LANES LANE(T, value) = words[WORD_OF(T, lane)] >> BIT_OF(T, lane); \
      } else { \
        UNROLLED for (int k = 0; k < sizeof(T##N) / 4; ++k) LANE_AT(uint, value, k) = words[k]; \
      } \
      return value; \
    } \
    INLINE T##N load_one_##T(global const T* data, const Address from) { \
      return from.wanted ? data[from.first] : (T)0; \
    } \
    INLINE T##N load_some_##T(global const T* data, const Address from) { \
      const IndexN each = from.each; \
      T##N some = 0; \
      if (ON_CPU && !from.wanted) return some; \
      FOR_ODD_LANES if (from.wanted >> lane & 1) LANE(T, some) = data[LANE(Index, each)]; \
      return some; \
    } \
    INLINE T##N load_lanes_##T(global const T* data, const Address from) { \
      T##N value = 0; \
      if (from.wanted != ALL_LANES) return from.piecemeal ? load_some_##T(data, from) : value; \
      FOR_LANES LANE(T, value) = data[LANE(Index, from.each)]; \
      return value; \
    } \
    INLINE T##N load_reversed_##T(global const T* data, const Address from, const bool as_run) { \
      if (!as_run || from.wanted != ALL_LANES) \
        return from.piecemeal || SIMT ? load_some_##T(data, from) : (T##N)0; \
      const T##N backwards = load_run_##T(data, from.first - (WIDTH - 1), false, ALL_LANES); \
      T##N value; \
      FOR_LANES LANE(T, value) = LANE_AT(T, backwards, WIDTH - 1 - lane); \
      return value; \
    } \
    INLINE T##N load_exactly_##T(global const T* data, const Address from, const bool aligned) { \
      const bool whole = from.wanted == ALL_LANES; \
      if (ON_CPU && !from.wanted) return 0; \
      if (aligned ? !from.piecemeal || whole : !SIMT && whole) \
        return load_run_##T(data, from.first, aligned, from.wanted); \
      if (!MASKS) return from.piecemeal || SIMT ? load_some_##T(data, from) : (T##N)0; \
      T some[WIDTH]; \
      global const T* run = data + from.first; \
      FOR_MASKED_LANES some[lane] = from.wanted >> lane & 1 ? run[lane] : 0; \
      return load_vector(some); \
    } \
    INLINE void store_##T(global T* data, const int access, const Address to, const T##N value) { \
      const bool whole = to.wanted == ALL_LANES; \
      if (ON_CPU && access == BROADCAST && to.wanted <= 1) { \
        if (to.wanted) data[to.first] = LANE_AT(T, value, 0); \
      } else if (whole && access == ALIGNED && BY_WORDS(T) && sizeof(T) < 4) { \
        uint words[8] = {0}; \
        FOR_LANES words[WORD_OF(T, lane) % 8] |= \
            ((uint)LANE(T, value) & (sizeof(T) == 1 ? 0xff : 0xffff)) << BIT_OF(T, lane); \
        write_words((global uint*)(data + to.first), sizeof(T##N) / 4, words); \
      } else if (whole && access == ALIGNED) { \
        *(global T##N*)(data + to.first) = value; \
      } else if (whole && access == STREAMED) { \
        store_streamed(value, (global T##N*)(data + to.first)); \
      } else if (whole && access == UNALIGNED) { \
        store_vector(value, data + to.first); \
      } else if (whole) { \
        FOR_LANES data[LANE(Index, to.each)] = LANE(T, value); \
      } else if (MASKS && to.piecemeal && (access == ALIGNED || access == UNALIGNED)) { \
        T some[WIDTH]; \
        global T* run = data + to.first; \
        store_vector(value, some); \
        FOR_MASKED_LANES if (to.wanted >> lane & 1) run[lane] = some[lane]; \
      } else if (to.piecemeal) { \
        const IndexN each = to.each; \
        const T##N some = value; \
        FOR_ODD_LANES if (to.wanted >> lane & 1) data[LANE(Index, each)] = LANE(T, some); \
      } \
    } \
    DEFINE_IMAGE_LOAD(T)

  // Negative indices count from the end. Gives -1 for a bad or unwanted one, and reports the bad.
  INLINE IndexN checked_indices(longN indices, Index limit, global int* fault, boolN wanted) {
    indices = indices < 0 ? indices + limit : indices;
    const boolN good = convert(int, as(ulong, indices) < (ulong)limit);
    if (!every(good | !wanted) && fault) atomic_or(fault, 1);
    return convert(Index, good & wanted) ? convert(Index, indices) : (IndexN)(-1);
  }
)cl";

}  // namespace clfuse::detail
