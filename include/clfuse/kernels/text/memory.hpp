// Vector loads and stores. None leaves its buffer, and a store touches only the lanes asked for.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// Needs ON_CPU, SIMT (the schedules are a GPU's) and LOOSE: whether a load may take the whole of
/// an aligned vector for the sake of one lane. Buffers end on such a boundary.
inline constexpr std::string_view memory_source = R"cl(
  typedef struct {
    int access;
    bool regular;    // `access` describes the lanes, from `first`
    bool piecemeal;  // a constant: some lanes may be wanted without the others
    uint wanted;     // one bit for each lane
    Index first;
    IndexN each;
  } Address;

  INLINE Address address_of(const Layout* layout, const int access, const Position* p) {
    const Address address = {access,  access != STRIDED,    p->ragged,
                             p->live, offset_of(layout, p), offsets_of(layout, access, p)};
    return address;
  }

  // Beneath a pad or a gather: only the lanes of `mask`, each moved by its `shift`.
  INLINE Address masked(Address address, const boolN mask, const IndexN shift) {
    const Index first_shift = LANE_AT(Index, shift, 0);
    address.regular &= every(convert(int, shift == first_shift));
    address.piecemeal = true;
    address.wanted &= lane_bits(mask);
    address.first += first_shift;
    address.each += shift;
    return address;
  }

  // GPUs split an unaligned vector into its elements. Shifting words takes far fewer loads.
  INLINE void read_words(global const uint* words, Index start, uint wanted, int per_word,
                         uint* result) {
    const int skipped = start & (per_word - 1);
    const uint one_word = (1u << per_word) - 1;
    words += start >> per_word / 2;
    wanted <<= skipped;
    uint low = wanted & one_word ? words[0] : 0;
    UNROLLED for (int k = 0; k < WIDTH / per_word; ++k) {
      const uint high = wanted & one_word << (k + 1) * per_word ? words[k + 1] : 0;
      result[k] = (uint)(upsample(high, low) >> skipped * (32 / per_word));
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

#define BY_WORDS(T) (SIMT && sizeof(T) < 4 && sizeof(T##N) >= 4)

  // On a GPU the usual paths have no branch, only loads under a condition, so that all the loads of
  // a work-item are under way before it waits for the first.
#define DEFINE_ACCESS(T)                                                                        \
    INLINE T##N load_run_##T(global const T* data, const Index start, const uint wanted) {        \
      if (!BY_WORDS(T)) return load_vector(data + start);                                         \
      T##N value;                                                                                 \
      read_words((global const uint*)data, start, wanted, sizeof(T) == 1 ? 4 : 2, (uint*)&value); \
      return value;                                                                               \
    }                                                                                             \
    INLINE T##N load_##T(global const T* data, const Address from) {                              \
      const int access = from.regular ? from.access : STRIDED;                                    \
      const bool whole = from.wanted == ALL_LANES;                                                \
      T##N value = 0;                                                                             \
      if (from.access == EMPTY) return value;                                                     \
      if (access == BROADCAST) return from.wanted ? data[from.first] : (T)0;                      \
      if (access == ALIGNED && (LOOSE || !from.piecemeal || whole)) {                             \
        return from.wanted ? *(global const T##N*)(data + from.first) : value;                    \
      }                                                                                           \
      if (access == UNALIGNED && (SIMT ? BY_WORDS(T) : whole))                                    \
        return load_run_##T(data, from.first, from.wanted);                                       \
      if (access == REVERSED && (!SIMT || BY_WORDS(T)) && whole) {                                \
        const T##N backwards = load_run_##T(data, from.first - (WIDTH - 1), ALL_LANES);           \
        FOR_LANES LANE(T, value) = LANE_AT(T, backwards, WIDTH - 1 - lane);                       \
      } else if (access == STRIDED && (!SIMT || !from.piecemeal) && whole) {                      \
        FOR_LANES LANE(T, value) = data[LANE(Index, from.each)];                                  \
      } else if (from.piecemeal || (SIMT && access != STRIDED)) {                                 \
        const IndexN each = from.each;                                                            \
        T##N some = 0;                                                                            \
        FOR_ODD_LANES if (from.wanted >> lane & 1) LANE(T, some) = data[LANE(Index, each)];       \
        return some;                                                                              \
      }                                                                                           \
      return value;                                                                               \
    }                                                                                             \
    INLINE void store_##T(global T* data, const Address to, const T##N value) {                   \
      const bool whole = to.wanted == ALL_LANES;                                                  \
      if (whole && to.access == ALIGNED) {                                                        \
        *(global T##N*)(data + to.first) = value;                                                 \
      } else if (whole && to.access == STREAMED) {                                                \
        store_streamed(value, (global T##N*)(data + to.first));                                   \
      } else if (whole && to.access == UNALIGNED) {                                               \
        store_vector(value, data + to.first);                                                     \
      } else if (whole) {                                                                         \
        FOR_LANES data[LANE(Index, to.each)] = LANE(T, value);                                    \
      } else if (to.piecemeal) {                                                                  \
        const IndexN each = to.each;                                                              \
        const T##N some = value;                                                                  \
        FOR_ODD_LANES if (to.wanted >> lane & 1) data[LANE(Index, each)] = LANE(T, some);         \
      }                                                                                           \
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
