// Vector loads and stores that never touch an element outside the lanes asked for.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// Needs ON_CPU, and BY_WORDS: whether to read unaligned small elements as aligned words.
inline constexpr std::string_view memory_source = R"cl(
  typedef struct {
    int access;
    bool whole;      // every lane is wanted
    bool together;   // and `access` describes them, from `first`
    bool piecemeal;  // a constant: some lanes may be wanted without the others
    Index first;
    IndexN each;
    boolN wanted;
  } Address;

  INLINE Address address_of(const Layout* layout, const int access, const Position* p) {
    const Address address = {access,
                             p->whole,
                             p->whole && access != STRIDED,
                             p->ragged,
                             offset_of(layout, p),
                             offsets_of(layout, access, p),
                             p->live};
    return address;
  }

  // Beneath a pad or a gather: only the lanes of `mask`, each moved by its `shift`.
  INLINE Address masked(Address address, const boolN mask, const IndexN shift) {
    const Index first_shift = LANE_AT(Index, shift, 0);
    address.whole &= every(mask);
    address.together &= address.whole && every(convert(int, shift == first_shift));
    address.piecemeal = true;
    address.first += first_shift;
    address.each += shift;
    address.wanted &= mask;
    return address;
  }

  // GPUs split an unaligned vector into its elements. Shifting words takes far fewer loads.
  INLINE void read_words(global const uint* words, Index start, int per_word, uint* result) {
    const int count = WIDTH / per_word;
    const uint skipped_bits = (Natural)start % per_word * (32 / per_word);
    words += (Natural)start / per_word;
    uint low = words[0];
    UNROLLED for (int k = 0; k < count; ++k) {
      const uint high = k + 1 < count || skipped_bits != 0 ? words[k + 1] : 0;
      result[k] = (uint)(upsample(high, low) >> skipped_bits);
      low = high;
    }
  }

  // A rare path. Rolled up it builds sooner on a CPU, but on a GPU it would spill to memory.
#if ON_CPU
#define FOR_ODD_LANES _Pragma("nounroll") for (int lane = 0; lane < WIDTH; ++lane)
#else
#define FOR_ODD_LANES FOR_LANES
#endif

  // Bypasses the cache, which spares a CPU reading the lines that it is about to overwrite.
#define store_streamed(value, pointer) (*(pointer) = (value))
#if ON_CPU && defined(__has_builtin)
#if __has_builtin(__builtin_nontemporal_store)
#undef store_streamed
#define store_streamed __builtin_nontemporal_store
#endif
#endif

#define DEFINE_ACCESS(T)                                                                   \
    INLINE T##N load_unaligned_##T(global const T* data, const Index start) {                \
      if (!BY_WORDS || sizeof(T) >= 4 || sizeof(T##N) < 4) return load_vector(data + start); \
      T##N value;                                                                            \
      read_words((global const uint*)data, start, sizeof(T) == 1 ? 4 : 2, (uint*)&value);    \
      return value;                                                                          \
    }                                                                                        \
    INLINE T##N load_##T(global const T* data, const Address from) {                         \
      T##N value = 0;                                                                        \
      if (from.access == EMPTY) return value;                                                \
      if (from.together) {                                                                   \
        if (from.access == BROADCAST) return data[from.first];                               \
        if (from.access == ALIGNED) return *(global const T##N*)(data + from.first);         \
        if (from.access == UNALIGNED) return load_unaligned_##T(data, from.first);           \
        const T##N backwards = load_unaligned_##T(data, from.first - (WIDTH - 1));           \
        FOR_LANES LANE(T, value) = LANE_AT(T, backwards, WIDTH - 1 - lane);                  \
      } else if (from.access == STRIDED && from.whole) {                                     \
        FOR_LANES LANE(T, value) = data[LANE(Index, from.each)];                             \
      } else if (from.piecemeal) {                                                           \
        const IndexN each = from.each;                                                       \
        const boolN wanted = from.wanted;                                                    \
        T##N some = 0;                                                                       \
        FOR_ODD_LANES if (LANE(int, wanted)) LANE(T, some) = data[LANE(Index, each)];        \
        return some;                                                                         \
      }                                                                                      \
      return value;                                                                          \
    }                                                                                        \
    INLINE void store_##T(global T* data, const Address to, const T##N value) {              \
      if (to.together && to.access == ALIGNED) {                                             \
        *(global T##N*)(data + to.first) = value;                                            \
      } else if (to.together && to.access == STREAMED) {                                     \
        store_streamed(value, (global T##N*)(data + to.first));                              \
      } else if (to.together && to.access == UNALIGNED) {                                    \
        store_vector(value, data + to.first);                                                \
      } else if (to.whole) {                                                                 \
        FOR_LANES data[LANE(Index, to.each)] = LANE(T, value);                               \
      } else if (to.piecemeal) {                                                             \
        const IndexN each = to.each;                                                         \
        const boolN wanted = to.wanted;                                                      \
        const T##N some = value;                                                             \
        FOR_ODD_LANES if (LANE(int, wanted)) data[LANE(Index, each)] = LANE(T, some);        \
      }                                                                                      \
    }

  // Negative indices count from the end. Gives -1 for a bad or unwanted one, and reports the bad.
  INLINE IndexN checked_indices(longN indices, Index limit, global int* fault, boolN wanted) {
    indices = indices < 0 ? indices + limit : indices;
    const boolN good = convert(int, as(ulong, indices) < (ulong)limit);
    if (!every(good | !wanted)) atomic_or(fault, 1);
    return convert(Index, good & wanted) ? convert(Index, indices) : (IndexN)(-1);
  }
)cl";

}  // namespace clfuse::detail
