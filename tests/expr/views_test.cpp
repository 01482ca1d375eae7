#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "support/twin.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Matrix = cf::Tensor<float, 2>;

template <class E>
constexpr bool is_writable = cf::detail::Writable<E>;

static_assert(is_writable<decltype(cf::flip<0>(cf::transpose(std::declval<Matrix&>())))>);
static_assert(!is_writable<decltype(cf::flip<0>(cf::transpose(std::declval<const Matrix&>())))>);
static_assert(!is_writable<decltype(cf::transpose(std::declval<Matrix&>() + 1))>);
static_assert(!is_writable<decltype(cf::broadcast_to(std::declval<Matrix&>(), 2, 2))>);
static_assert(!is_writable<decltype(cf::roll<0>(std::declval<Matrix&>(), 1))>);

/// Checks a view of a tensor and, in the same kernel, of an expression that broadcasts.
template <ArrayFunction View>
void check_view(View view, int line = __builtin_LINE()) {
  const auto both = [&](const auto& a) {
    return view(a) + view(a * 128 + squeeze<0>(slice<0>(a, 1, 2)) * 16384);
  };
  Twin<float, 3>(counting({3, 5, 7})).check_read(both, 1, line);
}

TEST_CASE("Views that move axes") {
  check_view([](const auto& a) { return transpose(a); });
  check_view([](const auto& a) { return permute<-1, 0, 1>(a); });
  check_view([](const auto& a) { return unsqueeze<-1>(unsqueeze<1>(a)); });
  check_view([](const auto& a) { return squeeze<-2>(slice<1>(a, 3, 4)); });
}

TEST_CASE("Views that change extents") {
  check_view([](const auto& a) { return reshape(a, 3U, -1); });
  check_view([](const auto& a) { return flip<-1>(slice<1>(a, 1, 5, 2)); });
  check_view([](const auto& a) { return broadcast_to(slice<1>(a, 2, 3), 2, 3, 4, 7); });
}

TEST_CASE("Views that add elements", "[oclgrind]") {
  check_view([](const auto& a) { return pad<0>(pad<2>(a, 2, 1, 0.5), 1, 0); });
  check_view([](const auto& a) { return concat<1>(a, slice<1>(a, 1, 3), flip<1>(a)); });
  check_view([](const auto& a) { return roll<0>(roll<-1>(a, 2), -1); });
}

TEST_CASE("Slices follow NumPy for every bound and step") {
  const Twin<float, 1> x(counting({5}));
  for (const std::int64_t step : {1, 2, 7, -1, -3}) {
    for (const std::int64_t begin : steps(-7, 8)) {
      for (const std::int64_t end : steps(-7, 8)) {
        CAPTURE(begin, end, step);
        REQUIRE_THAT(download(cf::slice<0>(x.device, begin, end, step)),
                     equals(slice<0>(x.host, begin, end, step)));
      }
    }
  }
  constexpr auto low = std::numeric_limits<std::int64_t>::min();
  constexpr auto high = std::numeric_limits<std::uint64_t>::max();
  CHECK_THAT(download(cf::slice<0>(x.device, low, high)), equals(x.host));
  CHECK(cf::slice<0>(x.device, high, low, low).item() == 4);
  CHECK(cf::slice<0>(x.device, 1, high, high).item() == 1);
}

TEST_CASE("roll takes any shift") {
  const Twin<float, 1> x(counting({5}));
  for (const std::int64_t shift : {0, 1, 4, 5, 13, -1, -5, -1'000'001}) {
    x.check_read([&](const auto& a) { return roll<0>(a, shift); });
  }
  CHECK(cf::roll<0>(cf::slice<0>(x.device, 0, 0), 3).to_vector().empty());
}

TEST_CASE("Empty parts pad and join", "[oclgrind]") {
  const Twin<float, 2> none(counting({3, 0}));
  none.check_read([](const auto& a) { return pad<1>(flip<0>(a) + 1, 1, 2, 5); });
  const Twin<float, 2> some(counting({3, 4}));
  CHECK_THAT(download(cf::concat<1>(none.device, some.device, none.device)), equals(some.host));
}

TEST_CASE("A pad's value does not pass through the expression beneath it") {
  const Twin<float, 1> x(counting({4}) + 1);
  x.check_read([](const auto& a) { return slice<0>(pad<0>(12 / a, 3, 3, 7) + 1, 8, 0, -2); });
}

TEST_CASE("concat promotes its parts") {
  const cf::Tensor<std::uint8_t, 1> bytes(context(), {2}, {1, 255});
  const cf::Tensor<float, 1> floats(context(), {1}, {0.5F});
  CHECK(cf::concat<0>(bytes, floats).to_vector() == std::vector<float>{1, 255, 0.5F});
}

TEST_CASE("Operands broadcast against each other") {
  const Twin<float, 3> a(counting({3, 1, 7}));
  const Twin<float, 2> b(counting({5, 1}) * 100);
  CHECK_THAT(download(a.device + b.device), equals(a.host + b.host));
  CHECK(shape_of(a.device + Matrix(context(), {0, 1})) == Dims{3, 0, 7});
}

TEST_CASE("Eight axes work") {
  const Twin<float, 8> x(counting({2, 3, 2, 2, 3, 2, 2, 3}));
  x.check_read([](const auto& a) { return permute<7, 5, 3, 1, 6, 4, 2, 0>(flip<3>(a)); });
}

TEST_CASE("A write through views changes their elements and no others", "[oclgrind]") {
  Twin<float, 3> x(counting({3, 5, 7}));
  const Twin<float, 2> y(counting({7, 3}) + 200);
  x.check_write([](auto& a) { return transpose(squeeze<1>(slice<1>(a, 2, 3))); }, y, whole);
  x.check_write([](auto& a) { return permute<1, 2, 0>(flip<0>(slice<1>(a, 0, 5, 3))); }, y, whole);
  x.check_write([](auto& a) { return unsqueeze<0>(slice<1>(reshape(a, 7, -1), 4, 7)); }, y, whole);
  x.check_write([](auto& a) { return slice<0>(a, 1, 1); }, y, [](const auto&) { return 9; }, 0);
}

TEST_CASE("Assigning to a view writes elements, even from a view of its own type") {
  cf::Tensor<float, 1> x(context(), {4}, {1, 2, 3, 4});
  auto front = cf::slice<0>(x, 0, 2);
  const auto back = cf::slice<0>(x, 2, 4);
  front = back;
  CHECK(x.to_vector() == std::vector<float>{3, 4, 3, 4});
  front = cf::slice<0>(x, 1, 3);
  CHECK(x.to_vector() == std::vector<float>{4, 3, 3, 4});
  cf::slice<0>(x, 2, 4) += front;
  CHECK(x.to_vector() == std::vector<float>{4, 3, 7, 7});
}

}  // namespace
