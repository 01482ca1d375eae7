#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "support/operator_cases.hpp"

namespace cf = clfuse;
using Catch::Matchers::ContainsSubstring;
using test::correctly_rounded;
using test::Exact;
using test::gives;

namespace {

using b8 = bool;
using i8 = std::int8_t;
using u8 = std::uint8_t;
using i16 = std::int16_t;
using u16 = std::uint16_t;
using i32 = std::int32_t;
using u32 = std::uint32_t;
using i64 = std::int64_t;
using u64 = std::uint64_t;
using f16 = cf::half;
using bf16 = cf::bfloat16;
using f32 = float;
using f64 = double;

template <cf::Element T>
using Vector = cf::Tensor<T, 1>;
template <cf::Element T>
using Single = cf::Tensor<T, 0>;

template <cf::Operable A, cf::Operable B, cf::Element Result>
constexpr bool promote_to =
    std::same_as<cf::element_t<decltype(std::declval<A>() + std::declval<B>())>, Result>&&
        std::same_as<cf::element_t<decltype(std::declval<B>() + std::declval<A>())>, Result>;

template <cf::Element... Columns>
struct Table {
  template <cf::Element Row, cf::Element... Results>
  static constexpr bool row = (promote_to<Vector<Row>, Vector<Columns>, Results> && ...);
};

// PyTorch's table, and NumPy's for the unsigned types that PyTorch does not promote.
// clang-format off
using With =            Table<b8,   u8,   i8,   i16,  i32,  i64,  f16,  bf16, f32, f64>;
static_assert(With::row<b8,   b8,   u8,   i8,   i16,  i32,  i64,  f16,  bf16, f32, f64>);
static_assert(With::row<u8,   u8,   u8,   i16,  i16,  i32,  i64,  f16,  bf16, f32, f64>);
static_assert(With::row<i8,   i8,   i16,  i8,   i16,  i32,  i64,  f16,  bf16, f32, f64>);
static_assert(With::row<u16,  u16,  u16,  i32,  i32,  i32,  i64,  f16,  bf16, f32, f64>);
static_assert(With::row<i16,  i16,  i16,  i16,  i16,  i32,  i64,  f16,  bf16, f32, f64>);
static_assert(With::row<u32,  u32,  u32,  i64,  i64,  i64,  i64,  f16,  bf16, f32, f64>);
static_assert(With::row<i32,  i32,  i32,  i32,  i32,  i32,  i64,  f16,  bf16, f32, f64>);
static_assert(With::row<i64,  i64,  i64,  i64,  i64,  i64,  i64,  f16,  bf16, f32, f64>);
static_assert(With::row<f16,  f16,  f16,  f16,  f16,  f16,  f16,  f16,  f32,  f32, f64>);
static_assert(With::row<bf16, bf16, bf16, bf16, bf16, bf16, bf16, f32,  bf16, f32, f64>);
static_assert(With::row<f32,  f32,  f32,  f32,  f32,  f32,  f32,  f32,  f32,  f32, f64>);
static_assert(With::row<f64,  f64,  f64,  f64,  f64,  f64,  f64,  f64,  f64,  f64, f64>);
// clang-format on
static_assert(Table<b8, u8, u32, u64, f16, f64>::row<u64, u64, u64, u64, u64, f16, f64>);

// A tensor of rank 0 counts only if it is of a higher category.
static_assert(promote_to<Vector<u8>, Single<i64>, u8>);
static_assert(promote_to<Vector<f16>, Single<f64>, f16>);
static_assert(promote_to<Vector<i64>, Single<f16>, f16>);
static_assert(promote_to<Vector<i8>, Single<f64>, f64>);
static_assert(promote_to<Vector<b8>, Single<i8>, i8>);
static_assert(promote_to<Single<u8>, Single<i8>, i16>);

// So does a plain scalar, which then stands for int64_t or float.
static_assert(promote_to<Vector<u8>, i64, u8>);
static_assert(promote_to<Vector<u64>, i32, u64>);
static_assert(promote_to<Vector<f16>, f64, f16>);
static_assert(promote_to<Vector<f32>, long double, f32>);
static_assert(promote_to<Vector<i64>, f64, f32>);
static_assert(promote_to<Vector<i8>, f16, f32>);
static_assert(promote_to<Vector<b8>, u8, i64>);
static_assert(promote_to<Vector<b8>, b8, b8>);
static_assert(promote_to<Single<f16>, f64, f16>);
static_assert(promote_to<Single<i8>, f64, f32>);

}  // namespace

TEST_CASE("operands of different types convert before they combine", "[kernels][oclgrind]") {
  const test::Samples<u8, i8, f16> samples;
  const auto& a = samples.a;
  const auto& b = samples.b;
  const auto& c = samples.c;
  const Single<i32> three(test::context(), {}, {3});
  const Single<f64> tenth(test::context(), {}, {0.1});
  // clang-format off
  samples.check<test::default_width, 1>(
      gives<i16>("a * b", a * b, std::multiplies<>()),
      gives<bool>("a > b", a > b, std::greater<>()),
      gives<f16>("a + c", a + c, [](Exact x, Exact, Exact z) { return x + z; }, correctly_rounded),
      gives<i8>("a bool factor", (a > b) * b, [](Exact x, Exact y) { return x > y ? y : 0; }),
      gives<f16>("where", cf::where(b, a, c),
                 [](Exact x, Exact y, Exact z) { return y != 0 ? x : z; }),
      gives<u8>("an integer of rank 0", a * three, [](int x) { return x * 3; }),
      gives<f64>("a double of rank 0", a * tenth, [](double x) { return x * 0.1; }));
  // clang-format on
}

TEST_CASE("a plain scalar may stand on either side") {
  const test::Samples<u8, i32, f64> samples;
  const auto& a = samples.a;
  const auto& b = samples.b;
  const auto& c = samples.c;
  // clang-format off
  samples.check<4>(
      gives<u8>("10 - a", 10 - a, [](int x) { return 10 - x; }),
      gives<u8>("a + -1", a + -1, [](int x) { return x - 1; }),
      gives<u8>("a * 300", a * 300, [](int x) { return x * 300; }),
      gives<u8>("a & ~1", a & ~1, [](int x) { return x & ~1; }),
      gives<u8>("255 / a", 255 / a, [](int x) { return x == 0 ? 0 : 255 / x; }),
      gives<u8>("a / 0", a / 0, [](int) { return 0; }),
      gives<u8>("1 << a", 1 << a, [](int x) { return x < 8 ? 1 << x : 0; }),
      gives<f32>("a / 2.0", a / 2.0, [](Exact x) { return x / 2; }),
      gives<f32>("clamp", cf::clamp(a, 2, 6.5), [](Exact x) { return std::clamp(x, 2.0L, 6.5L); }),
      gives<i64>("where", cf::where(a, -1, i64{1} << 40),
                 [](bool x) { return x ? -1 : i64{1} << 40; }),
      gives<i32>("a plain condition", cf::where(false, 1, b), [](Exact, Exact y) { return y; }),
      gives<f64>("all digits of a double", 0.1 * c,
                 [](Exact, Exact, double z) { return 0.1 * z; }),
      gives<bool>("0 == a", 0 == a, [](int x) { return x == 0; }),
      gives<bool>("0 != a", 0 != a, [](int x) { return x != 0; }),
      gives<bool>("3 < a", 3 < a, [](int x) { return 3 < x; }),
      gives<bool>("a < 2.5", a < 2.5, [](int x) { return x < 3; }),
      gives<bool>("a < 300", a < 300, [](int) { return true; }),
      gives<bool>("a == -1", a == -1, [](int) { return false; }),
      gives<bool>("b < 1U", b < 1U, [](Exact, Exact y) { return y < 1; }),
      gives<bool>("b < 2^32", b < i64{1} << 32, [](int) { return true; }),
      gives<bool>("a && 0.5", a && 0.5, [](bool x) { return x; }));
  // clang-format on
}

TEST_CASE("a scalar that would change a result by wrapping round is refused") {
  Vector<u8> bytes(test::context(), {2}, {1, 2});
  const Vector<i8> small(test::context(), {2});
  const Vector<i64> large(test::context(), {2});
  CHECK_THROWS_WITH(bytes / 256,
                    ContainsSubstring("divide: the scalar does not fit in uchar: 256"));
  CHECK_THROWS_WITH(cf::clamp(bytes, -1, 9), ContainsSubstring("does not fit in uchar: -1"));
  CHECK_THROWS_WITH(cf::where(bytes, small, 128), ContainsSubstring("does not fit in char: 128"));
  CHECK_THROWS_WITH(cf::maximum(-129, small), ContainsSubstring("does not fit in char: -129"));
  CHECK_THROWS_WITH(large % UINT64_MAX, ContainsSubstring("long: 18446744073709551615"));
  CHECK_NOTHROW(cf::clamp(bytes, 0, 255));
  CHECK_NOTHROW(cf::clamp(small, -128, 127));
  CHECK_NOTHROW(cf::clamp(large, INT64_MIN, INT64_MAX));

  CHECK_THROWS_AS(bytes = 256, cf::Error);
  CHECK_THROWS_AS(bytes %= -3, cf::Error);
  CHECK(bytes.to_vector() == std::vector<u8>{1, 2});
}

TEST_CASE("compound assignment applies its operator in place") {
  Vector<i32> x(test::context(), {3}, {100, -37, 5});
  std::vector<i32> expected = x.to_vector();
  const auto check = [&](auto update) {
    CHECK(&update(x) == &x);
    for (i32& element : expected) update(element);
    CHECK(x.to_vector() == expected);
  };
  check([](auto& v) -> auto& { return v += 7; });
  check([](auto& v) -> auto& { return v -= 20; });
  check([](auto& v) -> auto& { return v *= v; });
  check([](auto& v) -> auto& { return v /= -3; });
  check([](auto& v) -> auto& { return v %= 100; });
  check([](auto& v) -> auto& { return v &= 0x7f7; });
  check([](auto& v) -> auto& { return v |= 0x18; });
  check([](auto& v) -> auto& { return v ^= 0x3c; });
  check([](auto& v) -> auto& { return v <<= 3; });
  check([](auto& v) -> auto& { return v >>= 5; });
}

TEST_CASE("compound assignment computes in the promoted type, and then narrows") {
  Vector<u8> bytes(test::context(), {2}, {200, 200});
  bytes /= Vector<i32>(test::context(), {2}, {258, -2});
  CHECK(bytes.to_vector() == std::vector<u8>{0, 156});
}
