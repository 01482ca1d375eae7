// Sorting by merges in local memory, in which each work-item makes ITEMS entries of the result.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// ITEMS is odd, so that neighbouring work-items write to different banks.
inline constexpr std::string_view merging_source = R"cl(
  // How many of the first `skipped` entries in the merge of two runs come from run a.
#define DEFINE_SPLIT(space, Count) \
    INLINE Count split_##space(space const Entry* a, const Count a_count, space const Entry* b, \
                               const Count b_count, const Count skipped) { \
      Count low = max(skipped - b_count, (Count)0), high = min(skipped, a_count); \
      while (low < high) { \
        const Count middle = (low + high) >> 1; \
        const bool is_among = precedes(a[middle], b[skipped - 1 - middle]); \
        low = is_among ? middle + 1 : low; \
        high = is_among ? high : middle; \
      } \
      return low; \
    }
  DEFINE_SPLIT(local, int)
  DEFINE_SPLIT(global, Index)

  INLINE Entry cell_before(local const Entry* cells, const int at, const int end) {
    return at < end ? cells[at] : filler();
  }

  // The entries that follow the first `skipped` in the merge of the runs at cells a and b.
  INLINE void merge(local const Entry* cells, int a, const int a_count, int b, const int b_count,
                    const int skipped, Entry* own) {
    const int a_end = a + a_count, b_end = b + b_count;
    const int split = split_local(cells + a, a_count, cells + b, b_count, skipped);
    a += split;
    b += skipped - split;
    Entry next_a = cell_before(cells, a, a_end), next_b = cell_before(cells, b, b_end);
    FOR_ITEMS (k, ITEMS) {
      const bool takes_a = precedes(next_a, next_b);
      own[k] = takes_a ? next_a : next_b;
      a += takes_a;
      b += !takes_a;
      const Entry next = cell_before(cells, takes_a ? a : b, takes_a ? a_end : b_end);
      next_a = takes_a ? next : next_a;
      next_b = takes_a ? next_b : next;
    }
  }

  INLINE void publish(local Entry* cells, const int member, const Entry* own) {
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_ITEMS (k, ITEMS) cells[member * ITEMS + k] = own[k];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
)cl";

/// A team of THREADS work-items sorts each tile. One that SIFTS takes a tile of more entries than
/// it has cells, dealt out into a pile for each cell. The best LENGTH entries lie in the LENGTH
/// piles with the best tops. So it sorts the tops, and then those piles, whatever the data.
inline constexpr std::string_view merge_sort_body =
    R"cl(
  enum { CELLS = THREADS * ITEMS, TEAMS = GROUP / THREADS };

  INLINE void sort_own(Entry* own) {
    FOR_ITEMS (round, ITEMS)
      FOR_ITEMS (pair, ITEMS / 2) {
        const int k = 2 * pair + round % 2;
        const Entry a = own[k], b = own[k + 1];
        const bool in_order = precedes(a, b);
        own[k] = in_order ? a : b;
        own[k + 1] = in_order ? b : a;
      }
  }

  // Leaves the best `wanted` of the team's entries at the start of its cells.
  INLINE void sort_together(local Entry* cells, const int member, const int wanted, Entry* own) {
    sort_own(own);
    publish(cells, member, own);
    _Pragma("nounroll") for (int members = 1; members < THREADS; members *= 2) {
      const int first = (member & -2 * members) * ITEMS, skipped = member * ITEMS - first;
      const int count = min(members * ITEMS, wanted);
      if (skipped < wanted) merge(cells, first, count, first + members * ITEMS, count, skipped, own);
      publish(cells, member, own);
    }
  }

  KERNEL run(BUFFERS global Entry* scratch, const Arguments arguments) {
    const Arguments* args = &arguments;
    local Entry all_cells[TEAMS * CELLS];
    const int team = get_local_id(0) / THREADS, member = get_local_id(0) % THREADS;
    local Entry* cells = all_cells + team * CELLS;
    const Tile tile = tile_at(args, scratch, (Index)get_group_id(0) * TEAMS + team);
    const int count = tile.count, length = tile.length, last = max(count - 1, 0);
    const int depth = SIFTS ? (args->size[SPAN] + CELLS - 1) / CELLS : 1;

    _Pragma("nounroll") for (int round = 0; round <= SIFTS; ++round) {
      int places[ITEMS];
      Entry own[ITEMS];
      FOR_ITEMS (k, ITEMS) {
        const int cell = k * THREADS + member, pile = cell / depth;
        places[k] = round == 0      ? cell
                    : pile < length ? (int)column_of(cells[pile]) % CELLS + cell % depth * CELLS
                                    : count;
        own[k] = filler();
      }
      // A layer is used in the turn after it is fetched, or a GPU would wait for each load alone.
      // For the same reason, places past the end fetch the last entry.
      const int layers = round == 0 ? depth : 1;
      Fetched fetched[ITEMS] = {0};
      _Pragma("nounroll") for (int layer = 0;; ++layer) {
        FOR_ITEMS (k, ITEMS) {
          const int place = places[k] + (layer - 1) * CELLS;
          const Entry entry = stand_in(fetched[k], place);
          const bool is_better = precedes(entry, own[k]);
          own[k] = layer > 0 && place < count && is_better ? entry : own[k];
        }
        if (layer == layers) break;
        FOR_ITEMS (k, ITEMS)
          fetched[k] = fetch(PASS_OPERANDS, &tile, min(places[k] + layer * CELLS, last));
      }
      sort_together(cells, member, length, own);
    }
    for (int place = member; place < length; place += THREADS)
      put(PASS_OPERANDS, &tile, place, real_entry(&tile, cells[place]));
  }
    )cl";

/// Each tile is two runs, or at the end of a row one, whose merge BLOCKS groups share.
inline constexpr std::string_view merge_runs_body = R"cl(
  enum { CELLS = GROUP * ITEMS };

  KERNEL run(BUFFERS global Entry* scratch, const Arguments arguments) {
    const Arguments* args = &arguments;
    local Entry cells[CELLS];
    local Index splits[2];
    const int member = get_local_id(0);
    const Tile tile = tile_at(args, scratch, (Index)get_group_id(0) / args->size[BLOCKS]);
    const Index start = min((Index)get_group_id(0) % args->size[BLOCKS] * CELLS, tile.length);
    const int count = min(tile.length - start, (Index)CELLS);
    const Index a_length = min(args->size[SPAN] / 2, tile.count);
    global const Entry *a = tile.entries, *b = a + a_length;
    for (int end = member; end < 2; end += GROUP)
      splits[end] = split_global(a, a_length, b, tile.count - a_length, start + end * count);
    barrier(CLK_LOCAL_MEM_FENCE);

    const int a_count = splits[1] - splits[0];
    a += splits[0];
    b += start - splits[0];
    Entry own[ITEMS];
    FOR_ITEMS (k, ITEMS) {
      const int cell = k * GROUP + member;
      own[k] = cell < count ? *(cell < a_count ? a + cell : b + (cell - a_count)) : filler();
    }
    FOR_ITEMS (k, ITEMS) cells[k * GROUP + member] = own[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    merge(cells, 0, a_count, a_count, count - a_count, min(member * ITEMS, count), own);
    publish(cells, member, own);
    for (int cell = member; cell < count; cell += GROUP)
      put(PASS_OPERANDS, &tile, start + cell, cells[cell]);
  }
)cl";

}  // namespace clfuse::detail
