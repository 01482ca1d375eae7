// The skeleton for steps with scans.
#pragma once

#include "clfuse/kernels/skeleton.hpp"
#include "clfuse/kernels/text/reducers.hpp"
#include "clfuse/kernels/text/teams.hpp"

namespace clfuse::detail {

// A team goes along its row in tiles, of which each member takes ITEMS columns.
// If rows are SPLIT among groups, phase 0 leaves each split's total and phase 1 reads the row
// again. If they are CHAINED, each group takes one tile and waits for the totals before it.
inline constexpr std::string_view scan_body = R"cl(
  enum { TILE = THREADS * ITEMS, RUN = 128 };

  typedef struct {
    Position at[ITEMS];
    Kept kept[ITEMS];
    State upto[ITEMS];    // each element and those before it among the near members
    State before[ITEMS];  // the same without the element
  } Tile;

  // Members that are NEAR each other take turns, so that their accesses are contiguous. Returns the
  // merge of the tile, and sets `before` to what precedes the columns of those members in it.
  INLINE State read_tile(OPERANDS, Tile* tile, const Index row, const Index start, const Index end,
                         State* before, Exchange* exchange) {
    Work works[ITEMS];
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      const Index column = start + (member() / NEAR * ITEMS + k) * NEAR + member() % NEAR;
      tile->at[k] = locate(args, row, column, column < end);
      set_totals(0, begin(), begin(), 1, &works[k]);
      run_pass(PASS_OPERANDS, tile->at[k], 0, &tile->kept[k], &works[k]);
    }
    State total = begin();
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      State upto = add_terms(0, begin(), &works[k], 0, tile->at[k]);
      UNROLLED for (int by = 1; by < WIDTH && !ACROSS; by *= 2) {
        upto = choose(convert(int, lane_numbers() >= by), merge(0, rotate_lanes(upto, -by), upto),
                      upto);
      }
      State prefix = begin();
      const State stripe = merge_near(0, ACROSS ? upto : spread_lane(upto, WIDTH - 1), &prefix);
      prefix = merge(0, total, prefix);
      upto = tile->upto[k] = merge(0, prefix, upto);
      tile->before[k] =
          ACROSS ? prefix
                 : choose(convert(int, lane_numbers() > 0), rotate_lanes(upto, -1), prefix);
      total = merge(0, total, stripe);
    }
    *before = begin();
    return merge_far(0, total, before, exchange);
  }

  INLINE void write_tile(OPERANDS, Tile* tile, const State prefix) {
    Work works[ITEMS];
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      set_totals(0, merge(0, prefix, tile->upto[k]), merge(0, prefix, tile->before[k]), 1, &works[k]);
      run_pass(PASS_OPERANDS, tile->at[k], 1, &tile->kept[k], &works[k]);
    }
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      const Position at = tile->at[k];
      const Work* work = &works[k];
      OUTPUTS(STORE)
    }
  }

#if !CHAINED
  KERNEL run(BUFFERS SCRATCH const Arguments arguments) {
    const Arguments* args = &arguments;
    local uint shared[SHARED_WORDS];
    Exchange exchange = {shared, 0};
    const Index split = SPLIT ? get_group_id(1) : 0;
    const Index end = min((split + 1) * args->size[SPAN], args->size[COLUMNS]);
    const Index blocks = SIMT ? 1 : args->size[BLOCKS];
    for (Index block = 0; block < blocks; ++block) {
      Index rows[ROWS];
      State earlier[ROWS], carried[ROWS];  // apart, so that each sum stays short
      FOR_ITEMS (r, ROWS) {
        rows[r] = (((Index)get_group_id(0) * blocks + block) * ROWS + r) * TEAMS + team();
        earlier[r] = carried[r] = begin();
        if (SPLIT && PHASE == 1)
          earlier[r] = merge_team(0, merge_splits(args, scratch, 0, rows[r], 0, split), &exchange);
      }
      for (Index start = split * args->size[SPAN]; start < end; start += TILE) {
        FOR_ITEMS (r, ROWS) {
          Tile tile;
          State before;
          const State total =
              read_tile(PASS_OPERANDS, &tile, rows[r], start, end, &before, &exchange);
          if (PHASE == 1)
            write_tile(PASS_OPERANDS, &tile, merge(0, earlier[r], merge(0, carried[r], before)));
          carried[r] = merge(0, carried[r], total);
          if (RUNS && start / TILE % RUN == RUN - 1) {
            earlier[r] = merge(0, earlier[r], carried[r]);
            carried[r] = begin();
          }
        }
      }
      if (PHASE == 0)
        FOR_ITEMS (r, ROWS)
          leave_partial(args, scratch, 0, rows[r], split, merge(0, earlier[r], carried[r]));
    }
  }
#elif !CLEARS
  // Tiles come in bands. A tile merges the totals of those before it in its band with all that
  // precedes the band, which the last tile of the band before posts instead of its own total.
  enum { BAND = THREADS > 128 ? THREADS : 128 };

  KERNEL run(BUFFERS SCRATCH const Arguments arguments) {
    const Arguments* args = &arguments;
    local uint shared[SHARED_WORDS], ticket;
    Exchange exchange = {shared, 0};
    const Index number = take_ticket(scratch, &ticket);
    const Index row = number % args->size[BLOCKS] * TEAMS + team();
    const Index split = number / args->size[BLOCKS];
    const Index first = max(split - split % BAND - 1, (Index)0);
    const bool is_last = split % BAND == BAND - 1;

    fetch_ahead(PASS_OPERANDS, (number + AHEAD) % args->size[BLOCKS],
                (number + AHEAD) / args->size[BLOCKS]);
    Tile tile;
    State before;
    const State total =
        read_tile(PASS_OPERANDS, &tile, row, split * TILE, args->size[COLUMNS], &before, &exchange);
    if (!is_last) leave_partial(args, scratch, 0, row, split, total);
    const State earlier = merge_team(0, merge_splits(args, scratch, 0, row, first, split), &exchange);
    if (is_last) leave_partial(args, scratch, 0, row, split, merge(0, earlier, total));
    write_tile(PASS_OPERANDS, &tile, merge(0, earlier, before));
  }
#endif
)cl";

inline constexpr Skeleton scan_skeleton{
    "scan", {reducers_source, states_source, teams_source}, rows_head, scan_body};

}  // namespace clfuse::detail
