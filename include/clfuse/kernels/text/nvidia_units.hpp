// NVIDIA's matrix units: mma.sync from sm_80 on, and wgmma on sm_90. panels.hpp has the interface.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// What the two share, with the signals of ring_source.
inline constexpr std::string_view nvidia_source = R"cl(
#define QUOTE(text) #text
#define TEXT(macro) QUOTE(macro)
#define FORMATS TEXT(FORMAT_A) "." TEXT(FORMAT_B)
#if BYTES == 1
#define SUM(x) "+r"(x)
#define SLICE_TEXT "k32"
#define SUM_FORMAT "s32"
#else
#define SUM(x) "+f"(x)
#define SUM_FORMAT "f32"
#if BYTES == 2
#define SLICE_TEXT "k16"
#else
#define SLICE_TEXT "k8"
#endif
#endif

  INLINE uint shared_address(local const void* pointer) {
    return (ulong)pointer;
  }

  // Two floats, rounded, as one word.
#define DEFINE_PAIR(format) \
    INLINE uint pair_##format(const float low, const float high) { \
      uint word; \
      asm("cvt.rn." #format "x2.f32 %0, %2, %1;" : "=r"(word) : "f"(low), "f"(high)); \
      return word; \
    }
  DEFINE_PAIR(f16)
  DEFINE_PAIR(bf16)

  INLINE void multiply_words(local uint* spare, Real* four, const uint4 a, const uint2 b) {
    asm("mma.sync.aligned.m16n8" SLICE_TEXT ".row.col." SUM_FORMAT "." FORMATS "." SUM_FORMAT
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : SUM(four[0]), SUM(four[1]), SUM(four[2]), SUM(four[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  }

  INLINE void meet_warp(void) { asm volatile("bar.warp.sync -1;" : : : "memory"); }

  INLINE uint swap_in_warp(local uint* spare, uint word, const int distance) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(distance));
    return word;
  }

  // Tells the compiler that a warp agrees on a value.
  INLINE uint same_in_warp(uint word) {
    asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(word));
    return word;
  }

  // Starts to copy 16 bytes, of which those past `bytes` are zeros and are not read.
  INLINE void copy_chunk(local uchar* to, global const uchar* from, const uint bytes) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(shared_address(to)), "l"(from), "r"(bytes));
  }

  // A crew takes a baton once the crew before it has passed that on.
  INLINE void take_baton(const uint crew) {
    asm volatile("bar.sync %0, 256;" : : "r"(1 + crew) : "memory");
  }
  INLINE void pass_baton(const uint next) {
    asm volatile("bar.arrive %0, 256;" : : "r"(1 + next) : "memory");
  }
  INLINE void meet_crew(const uint crew) {
    asm volatile("bar.sync %0, 128;" : : "r"(8 + crew) : "memory");
  }

  // A signal is an mbarrier. It flips when `count` work-items have raised it.
  INLINE void open_signal(local ulong* signal, const int count) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;"
                 :
                 : "r"(shared_address(signal)), "r"(count)
                 : "memory");
  }

  INLINE void raise_signal(local ulong* signal) {
    asm volatile("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }"
                 :
                 : "r"(shared_address(signal))
                 : "memory");
  }

  INLINE void raise_after_copies(local ulong* signal) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];"
                 :
                 : "r"(shared_address(signal))
                 : "memory");
  }

#if PTX >= 90
#define POLL "mbarrier.try_wait"
#else
#define POLL "mbarrier.test_wait"
#endif
  INLINE void await_signal(local ulong* signal, const uint parity) {
    asm volatile("{ .reg .pred done; again: " POLL
                 ".parity.shared.b64 done, [%0], %1; @!done bra again; }"
                 :
                 : "r"(shared_address(signal)), "r"(parity)
                 : "memory");
  }
)cl";

inline constexpr std::string_view mma_source = R"cl(
  // 16 rows by one slice of k, into four words of each of a warp's lanes.
  INLINE void hold(const Panel panel, const uint own, const uint k, uint* held) {
    const uint lane = lane_in_warp(), row = lane % 8;
    const uint from =
        shared_address(place_in(panel, own + (lane & 8) + (panel.along_k ? row : 0),
                                k + lane / 16 * (SLICE / 2) + (panel.along_k ? 0 : row)));
#define HOLD(order) \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" order ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(held[0]), "=r"(held[1]), "=r"(held[2]), "=r"(held[3]) \
                 : "r"(from) \
                 : "memory")
    if (panel.along_k) HOLD("");
    if (!panel.along_k) HOLD(".trans");
  }

  INLINE void multiply_blocks(Real* sums, const int blocks, const int n, const uint* a,
                              const Panel b, const int k, const bool adds) {
    UNROLLED for (int column = 0; column < 256; column += 16) {
      if (column >= n) continue;
      uint held[4];
      hold(b, column, k, held);
      UNROLLED for (int i = 0; i < 4; ++i) {
        const int block = i / 2, side = i % 2;
        if (block >= blocks) continue;
        Real* four = sums + (block * n + column) / 2 + 4 * side;
        const uint* own = a + 4 * block;
        if (!adds) four[0] = four[1] = four[2] = four[3] = 0;
        multiply_words(0, four, (uint4)(own[0], own[1], own[2], own[3]),
                       (uint2)(held[side], held[side + 2]));
      }
    }
  }

  INLINE void multiply(Real* sums, const int blocks, const int n, const Panel a, const uint own,
                       const Panel b, const int k, const bool adds) {
    uint held[8];
    hold(a, own + 16 * warp_in_crew(), k, held);
    if (blocks > 1) hold(a, own + 16 * warp_in_crew() + 64, k, held + 4);
    multiply_blocks(sums, blocks, n, held, b, k, adds);
  }

  INLINE void multiply_held(local uint* spare, Real* sums, const int n, const uint* held,
                            const Panel b, const int k) {
    multiply_blocks(sums, 1, n, held, b, k, true);
  }

#define publish_stores()
#define begin_products()
#define commit_products()
#define await_products(pending) meet_warp()
#define use_sums(sums, count)
#define keep_registers(count)
#define take_registers(count)
)cl";

inline constexpr std::string_view wgmma_source = R"cl(
  // runtime/hidden_ptx.hpp takes this off.
#define HIDDEN "//sm_90a "

  // Where a slice starts; the bytes between strips, and between sets of 8 rows; and the swizzle.
  INLINE ulong descriptor(const Panel panel, const uint own, const int k) {
    const uint pitch = pitch_of(panel), swizzle = pitch == 128 ? 1 : pitch == 64 ? 2 : 3;
    const uint start = shared_address(panel.data) / 16 + offset_in(panel, own, k) / 16;
    return upsample(8 * pitch / 16 | swizzle << 30, start + (rows_in(panel) * pitch / 16 << 16));
  }

  // For each number of columns, the sums as the instruction names them and as its operands.
  // clang-format off
#define NAMES_16 "%0,%1,%2,%3,%4,%5,%6,%7"
#define NAMES_32 NAMES_16 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define NAMES_64 NAMES_32 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define NAMES_96 NAMES_64 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"
#define NAMES_128 NAMES_96 ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define NAMES_192 NAMES_128 ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79" \
    ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define NAMES_256 NAMES_192 ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109" \
    ",%110,%111,%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
  // clang-format on
#define SUMS_8(s) SUM((s)[0]), SUM((s)[1]), SUM((s)[2]), SUM((s)[3])
#define SUMS_16(s) SUMS_8(s), SUMS_8(s + 4)
#define SUMS_32(s) SUMS_16(s), SUMS_16(s + 8)
#define SUMS_64(s) SUMS_32(s), SUMS_32(s + 16)
#define SUMS_96(s) SUMS_64(s), SUMS_32(s + 32)
#define SUMS_128(s) SUMS_64(s), SUMS_64(s + 32)
#define SUMS_192(s) SUMS_128(s), SUMS_64(s + 64)
#define SUMS_256(s) SUMS_128(s), SUMS_128(s + 64)
#define FOR_WIDTHS(X) X(16) X(32) X(64) X(96) X(128) X(192) X(256)

  // Only floats have signs to flip, and only 16-bit ones can lie across k.
#if BYTES == 1
#define MODIFIERS(across) ""
#elif BYTES == 2
#define MODIFIERS(across) ", 1, 1, " across
#else
#define MODIFIERS(across) ", 1, 1"
#endif
#define WGMMA(width, a, across) \
    HIDDEN \
    "{ .reg .pred adds; setp.ne.b32 adds, %[adds], 0; " \
    "wgmma.mma_async.sync.aligned.m64n" #width SLICE_TEXT "." SUM_FORMAT "." FORMATS \
    " {" NAMES_##width "}, " a ", %[b], adds" MODIFIERS(across) "; }"
#define B_AND_ADDS [b] "l"(descriptor(b, 0, k)), [b_across] "n"(!b.along_k), [adds] "r"((int)adds)

#define FROM_PANELS(width) \
    if (n == width) \
      asm volatile(WGMMA(width, "%[a]", "%[a_across], %[b_across]") \
                   : SUMS_##width(sums + block * width / 2) \
                   : [a] "l"(descriptor(a, own + 64 * block, k)), [a_across] "n"(!a.along_k), \
                     B_AND_ADDS);
  INLINE void multiply(Real* sums, const int blocks, const int n, const Panel a, const uint own,
                       const Panel b, const int k, const bool adds) {
    UNROLLED for (int block = 0; block < 2; ++block) {
      if (block >= blocks) continue;
      FOR_WIDTHS(FROM_PANELS)
    }
  }

#define FROM_REGISTERS(width) \
    if (n == width) \
      asm volatile(WGMMA(width, "{%[a0], %[a1], %[a2], %[a3]}", "%[b_across]") \
                   : SUMS_##width(sums) \
                   : [a0] "r"(held[0]), [a1] "r"(held[1]), [a2] "r"(held[2]), [a3] "r"(held[3]), \
                     B_AND_ADDS);
  INLINE void multiply_held(local uint* spare, Real* sums, const int n, const uint* held,
                            const Panel b, const int k) {
    const bool adds = true;
    FOR_WIDTHS(FROM_REGISTERS)
  }

  // The units read local memory by a path of their own.
#define publish_stores() asm volatile("fence.proxy.async.shared::cta;" : : : "memory")
#define begin_products() asm volatile(HIDDEN "wgmma.fence.sync.aligned;" : : : "memory")
#define commit_products() asm volatile(HIDDEN "wgmma.commit_group.sync.aligned;" : : : "memory")
#define await_products(pending) \
    asm volatile(HIDDEN "wgmma.wait_group.sync.aligned " #pending ";" : : : "memory")
  // Keeps the compiler from touching the sums while the units do.
#define use_sums(sums, count) \
    UNROLLED for (int i = 0; i < (count); ++i) asm volatile("" : SUM((sums)[i]) : : "memory")

  // A whole warp writes a tensor map in `draft`, and hands it to the copy engine.
#define FIELD_OF_MAP(field, values) HIDDEN "tensormap.replace.tile." field " [%0], " values ";\n"
  INLINE void describe_box(const Box* box, const Panel panel, local uint* draft) {
    const uint map = shared_address(draft), pitch = pitch_of(panel);
    draft[lane_in_warp()] = 0;
    meet_warp();
    if (lane_in_warp() == 0) {
      asm volatile(FIELD_OF_MAP("global_address.shared::cta.b1024.b64", "%1")
                       FIELD_OF_MAP("rank.shared::cta.b1024.b32", "%2")
                           FIELD_OF_MAP("elemtype.shared::cta.b1024.b32", "%3")
                               FIELD_OF_MAP("swizzle_mode.shared::cta.b1024.b32", "%4")
                   :
                   : "r"(map), "l"(box->data), "n"(BOX_RANK - 1), "n"(BYTES / 2),
                     "n"(pitch / 64 + 1)
                   : "memory");
      UNROLLED for (int axis = 0; axis < BOX_RANK; ++axis) {
        const uint taken = axis == 0 ? pitch / BYTES : axis == 1 ? rows_in(panel) : 1;
        asm volatile(FIELD_OF_MAP("global_dim.shared::cta.b1024.b32", "%1, %2")
                         FIELD_OF_MAP("box_dim.shared::cta.b1024.b32", "%1, %3")
                             FIELD_OF_MAP("element_stride.shared::cta.b1024.b32", "%1, 1")
                     :
                     : "r"(map), "n"(axis), "r"(box->extents[axis]), "r"(taken)
                     : "memory");
        if (axis > 0)
          asm volatile(FIELD_OF_MAP("global_stride.shared::cta.b1024.b64", "%1, %2")
                       :
                       : "r"(map), "n"(axis - 1), "l"(box->strides[axis])
                       : "memory");
      }
    }
    meet_warp();
    asm volatile(HIDDEN
                 "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync."
                 "aligned [%0], [%1], 128;\n" HIDDEN
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;\n" HIDDEN
                 "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;"
                 :
                 : "l"(box->map), "r"(map)
                 : "memory");
  }

  INLINE void raise_after_strips(local ulong* signal, const int bytes) {
    asm volatile(HIDDEN "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                 :
                 : "r"(shared_address(signal)), "r"(bytes)
                 : "memory");
  }

  INLINE void copy_strip(const Panel panel, local uchar* to, const Box* box, const int* from,
                         local ulong* signal) {
    asm volatile(HIDDEN
                 "cp.async.bulk.tensor.5d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%3, %4, %5, %6, %7}], [%2];"
                 :
                 : "r"(shared_address(to)), "l"(box->map), "r"(shared_address(signal)),
                   "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3]), "r"(from[4])
                 : "memory");
  }

  // Crews that load give up registers to those that multiply.
#define keep_registers(count) \
    if (count) asm volatile(HIDDEN "setmaxnreg.dec.sync.aligned.u32 " TEXT(count) ";")
#define take_registers(count) \
    if (count) asm volatile(HIDDEN "setmaxnreg.inc.sync.aligned.u32 " TEXT(count) ";")
)cl";

}  // namespace clfuse::detail
