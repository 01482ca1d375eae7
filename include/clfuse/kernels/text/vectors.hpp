// Vector types and conversions, spelled alike for every width.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// Needs WIDTH (1, 2, 4, 8 or 16) and WIDE (64-bit indices).
inline constexpr std::string_view vectors_source = R"cl(
  // Conditions mix values with a variant's constants, and not every compiler heeds -w.
#pragma clang diagnostic ignored "-Wconstant-logical-operand"

  // Unrolling is a wish.
#pragma clang diagnostic ignored "-Wpass-failed"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

#if WIDTH == 1
#define VECTOR(name) name
#define load_vector(pointer) (*(pointer))
#define store_vector(value, pointer) (*(pointer) = (value))
#else
#define VECTOR(name) JOIN(name, WIDTH)
#define load_vector(pointer) VECTOR(vload)(0, pointer)
#define store_vector(value, pointer) VECTOR(vstore)(value, 0, pointer)
#endif

#if WIDE
#define Index long
#define Natural ulong
#else
#define Index int
#define Natural uint
#endif

  typedef VECTOR(char) charN;
  typedef VECTOR(uchar) ucharN;
  typedef VECTOR(short) shortN;
  typedef VECTOR(ushort) ushortN;
  typedef VECTOR(int) intN;
  typedef VECTOR(uint) uintN;
  typedef VECTOR(long) longN;
  typedef VECTOR(ulong) ulongN;
  typedef VECTOR(float) floatN;
  typedef VECTOR(Index) IndexN;
  typedef VECTOR(Natural) NaturalN;
  // As a comparison gives it: true is -1 in a vector and 1 in a scalar.
  typedef intN boolN;
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
  typedef VECTOR(double) doubleN;
#endif

#define FOR_LANES UNROLLED for (int lane = 0; lane < WIDTH; ++lane)
#define LANE_AT(T, vector, lane) ((T*)&(vector))[lane]
#define LANE(T, vector) LANE_AT(T, vector, lane)

#define as(T, x) JOIN(as_, VECTOR(T))(x)
#define convert(T, x) JOIN(convert_, VECTOR(T))(x)
#define saturate(T, x) JOIN(JOIN(convert_, VECTOR(T)), _sat)(x)
#define truth(T, x) convert(int, (x) != (T)0)
#define number(T, flag) convert(T, (flag)&1)
#define to_integer(From, To, x) saturate(To, zero_if_nan_##From(x))
#define as_floatN(x) as(float, x)
#define as_intN(x) as(int, x)
#define as_uintN(x) as(uint, x)
#define convert_floatN(x) convert(float, x)

  // NVIDIA's compiler selects cheaply only on a comparison, which Oclgrind 21.10 gets wrong here.
  INLINE boolN splat(const bool flag) { return PTX || WIDTH == 1 ? (intN)flag != 0 : (intN)(-flag); }

  // Of the loops, a CPU's compiler would make an instruction or two for each lane.
#if (defined(__x86_64__) || defined(__aarch64__)) && WIDTH > 1 && __clang_major__ >= 14
#define every(flags) (__builtin_reduce_and((boolN)(flags)) != 0)
#define or_of_lanes __builtin_reduce_or
#else
  INLINE bool every(const boolN flags) {
    int all_set = -1;
    FOR_LANES all_set &= LANE(int, flags);
    return all_set;
  }

  INLINE uint or_of_lanes(const intN x) {
    uint bits = 0;
    FOR_LANES bits |= LANE(int, x);
    return bits;
  }
#endif

  INLINE IndexN lane_numbers(void) {
    IndexN numbers;
    FOR_LANES LANE(Index, numbers) = lane;
    return numbers;
  }

  // Whether 0 <= x < limit.
  INLINE boolN within(const IndexN x, const Index limit) {
    return convert(int, as(Natural, x) < (Natural)limit);
  }

  INLINE boolN from_bool(const ucharN bytes) { return truth(uchar, bytes); }
  INLINE ucharN to_bool(const boolN flags) { return number(uchar, flags); }

#if PTX >= 80 && WIDTH > 1
  // Two lanes to an instruction, and much less for the compiler to inline than the built-ins.
#define FOR_PAIRS UNROLLED for (int lane = 0; lane < WIDTH; lane += 2)
  INLINE floatN from_half(const ushortN bits) {
    floatN x;
    FOR_LANES asm("cvt.f32.f16 %0, %1;" : "=f"(LANE(float, x)) : "h"(LANE(ushort, bits)));
    return x;
  }
  INLINE ushortN to_half(const floatN x) {
    ushortN bits;
    FOR_PAIRS asm("{ .reg .b32 pair; cvt.rn.f16x2.f32 pair, %3, %2; mov.b32 {%0, %1}, pair; }"
                  : "=h"(LANE(ushort, bits)), "=h"(LANE_AT(ushort, bits, lane + 1))
                  : "f"(LANE(float, x)), "f"(LANE_AT(float, x, lane + 1)));
    return bits;
  }
#else
  INLINE floatN from_half(const ushortN bits) { return VECTOR(vload_half)(0, (const half*)&bits); }
  INLINE ushortN to_half(const floatN x) {
    ushortN bits;
    JOIN(VECTOR(vstore_half), _rte)(x, 0, (half*)&bits);
    return bits;
  }
#endif

  INLINE floatN from_bfloat16(const ushortN bits) { return as(float, convert(uint, bits) << 16); }
  INLINE ushortN to_bfloat16(const floatN x) {
    const uintN word = as(uint, x);
    return convert(ushort, x != x ? (uintN)0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16);
  }
)cl";

}  // namespace clfuse::detail
