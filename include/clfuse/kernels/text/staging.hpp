// Between the hook and the matrix units: factors into panels, and sums into vectors.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// COPIED and CROSSWISE have a bit for each pass. A skeleton defines `locate_in_panel`.
inline constexpr std::string_view staging_source = R"cl(
  // A panel that is to get the factor of a pass, from k on.
  typedef struct {
    Panel panel;
    int pass;
    Index k;
  } Order;

  INLINE Position locate_in_panel(const Arguments* args, Tile tile, Order order, Index own, Index k,
                                  bool exists);

  // Work-items go a CHUNK at a time along the lines of a panel, which are the rows of its strips.
  // If a factor's neighbours in memory lie the other way, they go crosswise.
  enum { CHUNK = WIDTH * BYTES };

  typedef struct {
    Position at;
    local uchar* to;
    bool exists;
  } Spot;

  INLINE int spots_in(const Panel panel) {
    return (panel.extent * panel.depth / WIDTH + LOADING - 1) / LOADING;
  }

  INLINE Spot spot_of(const Arguments* args, const Tile tile, const Order order, const uint i) {
    const Panel panel = order.panel;
    const bool crosswise = CROSSWISE >> order.pass & 1;
    const uint pitch = pitch_of(panel), per_line = pitch / CHUNK, rows = rows_in(panel);
    const uint lines = panel.extent * panel.depth * BYTES / pitch, id = get_local_id(0) % LOADING;
    const uint vector = i * LOADING + id;
    const uint line = crosswise ? vector % lines : id / per_line + i * (LOADING / per_line);
    const uint byte = (crosswise ? vector / lines : id % per_line) * CHUNK;
    const uint row = line % rows, along = (line / rows * pitch + byte) / BYTES;
    Spot spot;
    spot.exists = (i + 1) * LOADING <= lines * per_line || vector < lines * per_line;
    spot.at = locate_in_panel(args, tile, order, panel.along_k ? row : along,
                              panel.along_k ? along : row, spot.exists);
    // The swizzle repeats, so the compiler need find it only once.
    spot.to = crosswise ? panel.data + swizzled(panel, line * pitch + byte)
                        : panel.data + swizzled(panel, id * CHUNK) + i * LOADING * CHUNK;
    return spot;
  }

  INLINE bool is_copied(const Order order) { return COPIED >> order.pass & 1; }

  // Starts to copy a factor that is a tensor as it is, or zeros.
  INLINE void copy_panel(OPERANDS, const Tile tile, const Order order) {
    if (!is_copied(order)) return;
    FOR_ITEMS (i, spots_in(order.panel)) {
      const Spot spot = spot_of(args, tile, order, i);
      const Source source = load_factor(PASS_OPERANDS, order.pass, spot.at).source;
      const uint lanes = spot.at.ragged ? popcount(source.lanes) : source.lanes & 1 ? WIDTH : 0;
      if (spot.exists) copy_chunk(spot.to, source.data, lanes * BYTES);
    }
  }

  // A float is exactly the sum of three PARTS of bfloat16, which go into panels that lie `apart`.
  // Lifting it first keeps the last part of even the least float in range.
#define LIFT 0x1p16f
  INLINE void put_vector(local uchar* to, const int apart, const RealN x) {
#if PARTS > 1
    float4 rest = x * LIFT;
    UNROLLED for (int part = 0; part < PARTS; ++part) {
      const uint2 pairs = (uint2)(PAIR(rest.x, rest.y), PAIR(rest.z, rest.w));
      *(local uint2*)(to + part * apart) = pairs;
      rest -= as_float4(
          (uint4)(pairs.x << 16, pairs.x & 0xffff0000, pairs.y << 16, pairs.y & 0xffff0000));
    }
#elif BYTES == 4
    *(local float4*)to = x;
#elif BYTES == 2
    *(local uint4*)to = PAIRS_OF(x);
#else
    *(local uint4*)to = as_uint4(convert_uchar16(x));
#endif
  }

  // Any other factor passes through registers, a BATCH of vectors at a time.
  enum { BATCH = 8 };

  INLINE int batches_of(const Order order) {
    return is_copied(order) ? 0 : (spots_in(order.panel) + BATCH - 1) / BATCH;
  }

#define FOR_BATCH(i, order, batch) \
    FOR_ITEMS (i, BATCH) \
      if (!is_copied(order) && batch * BATCH + i < spots_in(order.panel))

  INLINE void load_batch(OPERANDS, const Tile tile, const Order order, const int batch, Work* loads) {
    FOR_BATCH (i, order, batch) {
      loads[i] =
          load_factor(PASS_OPERANDS, order.pass, spot_of(args, tile, order, batch * BATCH + i).at);
    }
  }

  INLINE void put_batch(OPERANDS, const Tile tile, const Order order, const int batch,
                        const Work* loads) {
    FOR_BATCH (i, order, batch) {
      const Spot spot = spot_of(args, tile, order, batch * BATCH + i);
      const RealN vector = factor_from(PASS_OPERANDS, order.pass, spot.at, loads[i]);
      if (spot.exists) put_vector(spot.to, STAGE_BYTES / PARTS, vector);
    }
  }

  // Fills the ring's stage with one or two panels, for the crews of a turn.
  INLINE void fill_stage(OPERANDS, const Ring* ring, const uint turn, const Tile tile,
                         const Order first, const Order second, const bool has_second) {
    const int others = has_second ? batches_of(second) : 0;
    const int batches = batches_of(first) > others ? batches_of(first) : others;
    if (batches == 0 || !LOADERS) await_empty(ring);
    FOR_ITEMS (batch, STORES ? batches : 0) {
      Work loads[2][BATCH];
      load_batch(PASS_OPERANDS, tile, first, batch, loads[0]);
      if (has_second) load_batch(PASS_OPERANDS, tile, second, batch, loads[1]);
      // A second wait for the same flip ends at once, but keeps the loads ahead of their use.
      if (LOADERS) await_empty(ring);
      put_batch(PASS_OPERANDS, tile, first, batch, loads[0]);
      if (has_second) put_batch(PASS_OPERANDS, tile, second, batch, loads[1]);
    }
    if (STORES) publish_stores();
    copy_panel(PASS_OPERANDS, tile, first);
    if (has_second) copy_panel(PASS_OPERANDS, tile, second);
    hand_over(ring, turn);
  }

  // A warp turns its sums into vectors through its spare memory, a PIECE of 16 rows at a time.
  enum { PER_ROW = PIECE / WIDTH, PIECE_ROWS = PER_ROW / 2, APART = 32 / PER_ROW };

  // Rows take turns in the order of their sets of 8 columns, to spread them over the banks.
  INLINE local Real* in_piece(const Ring* ring, const uint row, const uint column) {
    return (local Real*)ring->spare + row * PIECE + (column ^ row % 4 * 8 % PIECE);
  }

  INLINE void put_piece(const Ring* ring, const Real* sums) {
    const uint row = lane_in_warp() / 4, column = lane_in_warp() % 4 * 2;
    FOR_ITEMS (i, PIECE / 4) {
      local Real* to = in_piece(ring, row, i / 2 % 4 * 8 + column) + i % 2 * 8 * PIECE + i / 8 * 32;
      *(local uint2*)to = (uint2)(as_uint(sums[2 * i]), as_uint(sums[2 * i + 1]));
    }
  }

  // The piece's first element lies at m and n.
  INLINE Results expect_piece(OPERANDS, const Tile tile, const Index m, const Index n) {
    return expect(PASS_OPERANDS, tile, m + lane_in_warp() / PER_ROW,
                  n + lane_in_warp() % PER_ROW * WIDTH, PIECE_ROWS, APART);
  }

  INLINE void finish_piece(OPERANDS, global RealN* sums_out, const Ring* ring, const Tile tile,
                           const Results results) {
    const uint row = lane_in_warp() / PER_ROW, column = lane_in_warp() % PER_ROW * WIDTH;
    RealN vectors[PIECE_ROWS];
    UNROLLED for (int i = 0; i < PIECE_ROWS * WIDTH / 4; ++i) {
      const uint4 four = *(local uint4*)(in_piece(ring, row, column + i * 4 % WIDTH) +
                                         i * 4 / WIDTH * APART * PIECE);
      UNROLLED for (int j = 0; j < 4; ++j) LANE_AT(uint, vectors, 4 * i + j) = LANE_AT(uint, four, j);
    }
    finish(PASS_OPERANDS, sums_out, tile, results, vectors);
  }

  INLINE void mend_piece(OPERANDS, const Ring* ring, Tile tile, int m, int n);

  // Rolled up, so that the hook is compiled only once.
  INLINE void store_sums(OPERANDS, global RealN* sums_out, const Ring* ring, const Tile tile,
                         const Real* sums) {
    enum { OWN_M = TILE_M / CREWS, PIECES = OWN_M / 64 * TILE_N / PIECE };
    Real poison = 0;
    if (PARTS > 1)
      FOR_ITEMS (i, PIECES * PIECE / 2) poison += 0 * sums[i];
    // A compiler that saw `i == piece` below would index the sums, and so move them to memory.
    _Pragma("nounroll") for (uint piece = 0, due = 1; piece < PIECES; ++piece, due *= 2) {
      const int m = ring->crew * OWN_M + piece * PIECE / TILE_N * 64 + 16 * warp_in_crew();
      const int n = piece * PIECE % TILE_N;
      const Results results = expect_piece(PASS_OPERANDS, tile, tile.m + m, tile.n + n);
      FOR_ITEMS (i, PIECES) {
        if (due >> i & 1) put_piece(ring, sums + i * PIECE / 2);
      }
#if PARTS > 1
      if (poison != 0) mend_piece(PASS_OPERANDS, ring, tile, m, n);
#endif
      meet_warp();
      finish_piece(PASS_OPERANDS, sums_out, ring, tile, results);
      meet_warp();
    }
  }
)cl";

}  // namespace clfuse::detail
