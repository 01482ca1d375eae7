// What the sorting skeletons share: the entries that they order, where those come from and go.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// Needs PACKED: a key and a column fit in 64 bits. The FIRST launch reads the hook and the LAST
/// writes the output. Between launches, each row is a sequence of sorted runs in scratch memory.
inline constexpr std::string_view sort_entries_source = R"cl(
  // A row of COLUMNS entries is cut into TILES of SPAN, and the first LENGTH of each in order make
  // a run. Rows come FROM one place in scratch memory and go TO another.
  enum { ROW_COUNT, COLUMNS, TILES, SPAN, LENGTH, FROM, TO, BLOCKS };

#define NAME_TERM(n, its_pass, reducer, T, Total, exclusive) \
    typedef T Term; \
    INLINE Term* term_in(Work* work) { return &work->term##n; } \
    INLINE long* column_in(Work* work) { return &work->total##n; }
  REDUCTIONS(NAME_TERM)

#if PACKED
  typedef uint Key;
  typedef ulong Entry;
  INLINE Entry entry_of(const Key key, const Index column) { return upsample(key, (uint)column); }
  INLINE Key key_of(const Entry entry) { return entry >> 32; }
  INLINE Index column_of(const Entry entry) { return (uint)entry; }
  INLINE bool precedes(const Entry a, const Entry b) { return a < b; }
#else
  typedef ulong Key;
  typedef struct {
    Key key;
    ulong column;
  } Entry;
  INLINE Entry entry_of(const Key key, const Index column) { return (Entry){key, column}; }
  INLINE Key key_of(const Entry entry) { return entry.key; }
  INLINE Index column_of(const Entry entry) { return entry.column; }
  INLINE bool precedes(const Entry a, const Entry b) {
    return a.key == b.key ? a.column < b.column : a.key < b.key;
  }
#endif

  // It comes after every real entry.
  INLINE Entry filler(void) { return entry_of(~(Key)0, -1); }

  // The larger the term, the smaller its key. All NaNs have one key, and so have both zeros.
  INLINE Key key_for(const Term term) {
    const bool is_integer = (Term)0.5f == 0, is_signed = (Term)-1 < 0;
    if (is_integer) return ~(Key)term ^ (Key)is_signed << (8 * sizeof(Key) - 1);
    union {
      ulong wide;
      uint narrow;
      Term term;
    } pun = {0};
    pun.term = term;
    const Key bits = sizeof(Term) == 8 ? pun.wide : pun.narrow;
    const Key sign = (Key)1 << (8 * sizeof(Term) - 1);
    return isnan((float)term) ? 0 : bits < sign ? sign - bits : bits;
  }

  typedef struct {
    Index row, start;
    Index count, length;  // of its entries, and of its run; both 0 beyond the last row
    global const Entry* entries;
    global Entry* run;
  } Tile;

  INLINE Tile tile_at(const Arguments* args, global Entry* scratch, const Index number) {
    const Index tiles = args->size[TILES], span = args->size[SPAN], length = args->size[LENGTH];
    const Index columns = args->size[COLUMNS];
    const Index kept = (tiles - 1) * length + min(length, columns - (tiles - 1) * span);
    Tile tile;
    tile.row = min(number / tiles, args->size[ROW_COUNT] - 1);
    tile.start = number % tiles * span;
    tile.count = number / tiles > tile.row ? 0 : min(span, columns - tile.start);
    tile.length = min(length, tile.count);
    tile.entries = scratch + (FIRST ? 0 : args->size[FROM] + tile.row * columns + tile.start);
    tile.run = scratch + (LAST ? 0 : args->size[TO] + tile.row * kept + number % tiles * length);
    return tile;
  }

  INLINE Position locate(const Arguments* args, const Index row, const Index column) {
    Position p;
    unravel(args->axis, 0, OUTER - 1, row, p.at);
    unravel(args->axis, OUTER, RANK - 1, column, p.at);
    aim(&p, args->axis, args->layout, -1, true, false);
    return p;
  }

#if FIRST
  typedef Term Fetched;
  INLINE Fetched fetch(OPERANDS, const Tile* tile, const Index place) {
    Work work = {.passes = 1 << 0};
    evaluate(PASS_OPERANDS, locate(args, tile->row, tile->start + place), &work);
    return *term_in(&work);
  }
#else
  typedef Key Fetched;
  INLINE Fetched fetch(OPERANDS, const Tile* tile, const Index place) {
    return key_of(tile->entries[place]);
  }
#endif

  // An entry with its place in the tile for a column. Equal keys lie in the order of their columns,
  // so it sorts as the real one does.
  INLINE Entry stand_in(const Fetched fetched, const Index place) {
    return entry_of(FIRST ? key_for(fetched) : (Key)fetched, place);
  }

  INLINE Entry real_entry(const Tile* tile, const Entry sorted) {
    const Index place = column_of(sorted);
    return FIRST ? entry_of(key_of(sorted), tile->start + place) : tile->entries[place];
  }

  INLINE void put(OPERANDS, const Tile* tile, const Index place, const Entry entry) {
    if (!LAST) {
      tile->run[place] = entry;
      return;
    }
    const Position at = locate(args, tile->row, place);
    Work result = {.passes = 1 << 1};
    Work* work = &result;
    *column_in(work) = column_of(entry);
    evaluate(PASS_OPERANDS, at, work);
    OUTPUTS(STORE)
  }
)cl";

}  // namespace clfuse::detail
