// A statement takes one launch where no element is read after its write, and else two.
#include <cstdint>
#include <utility>

#include "support/twin.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Catch::Matchers::ContainsSubstring;

constexpr int direct = 1, through_temporary = 2;

auto part(std::int64_t begin, std::int64_t end, std::int64_t step = 1) {
  return [=](auto& a) { return slice<-1>(a, begin, end, step); };
}

TEST_CASE("An element that is read only for its own result is updated in place", "[oclgrind]") {
  Twin<float, 1> x(counting({1000}));
  x.check_write(
      whole, x, [](const auto& a) { return a + 1; }, direct);
  x.check_write(
      part(3, 900, 3), x, [](const auto& a) { return part(3, 900, 3)(a) + 1; }, direct);
  const auto unmoved = [](const auto& a) { return flip<0>(reshape(flip<0>(a), -1)) + 1; };
  x.check_write(whole, x, unmoved, direct);
  const auto halves = [](const auto& a) {
    return concat<0>(part(0, 333)(a) + 1, part(333, 1000)(a));
  };
  x.check_write(whole, x, halves, direct);
}

TEST_CASE("Views of one tensor with no element in common need no temporary", "[oclgrind]") {
  Twin<float, 2> x(counting({6, 64}));
  x.check_write(part(0, 32), x, part(32, 64), direct);
  x.check_write(part(0, 64, 2), x, part(1, 64, 2), direct);
}

TEST_CASE("A target that is read elsewhere goes through a temporary", "[oclgrind]") {
  Twin<float, 1> x(counting({1000}));
  x.check_write(part(1, 1000), x, part(0, 999), through_temporary);
  x.check_write(part(0, 999), x, part(1, 1000), through_temporary);
  x.check_write(part(0, 500), x, part(0, 1000, 2), through_temporary);
  x.check_write(
      whole, x, [](const auto& a) { return flip<0>(a); }, through_temporary);
  x.check_write(
      whole, x, [](const auto& a) { return roll<0>(a, 1); }, through_temporary);
  x.check_write(
      whole, x, [](const auto& a) { return a - part(7, 8)(a); }, through_temporary);

  Twin<float, 2> square(counting({64, 64}));
  square.check_write(
      whole, square, [](const auto& a) { return transpose(a); }, through_temporary);
  square.check_write([](auto& a) { return transpose(a); }, square, whole, through_temporary);
}

TEST_CASE("A statement that ran on two tensors is checked again when they are one") {
  Twin<float, 1> x(counting({1000}));
  const Twin<float, 1> y(counting({1000}) + 1000);
  const auto reversed = [](const auto& a) { return flip<0>(a); };
  x.check_write(whole, y, reversed, direct);
  x.check_write(whole, x, reversed, through_temporary);
  x.check_write(whole, y, reversed, direct);
}

TEST_CASE("A tie exchanges its targets", "[oclgrind]") {
  Twin<float, 1> a(counting({1000}));
  Twin<float, 1> b(counting({1000}) + 1000);
  CHECK(launches_of([&] { cf::tie(a.device, b.device) = cf::tuple(b.device, a.device); }) == 1);
  std::swap(a.host, b.host);
  a.check();
  b.check();

  cf::tie(a.device, b.device) = cf::tuple(cf::flip<0>(b.device), a.device);
  b.host = std::exchange(a.host, flip<0>(b.host));
  a.check();
  b.check();
}

TEST_CASE("A later kernel of a tie reads what was there before the first") {
  Twin<float, 1> a(counting({1000}));
  Twin<float, 1> b(counting({500}) + 1000);
  cf::tie(a.device, b.device) = cf::tuple(a.device + 1, part(0, 500)(a.device));
  b.host = part(0, 500)(a.host);
  a.host = a.host + 1;
  a.check();
  b.check();
}

TEST_CASE("Targets of a tie may interleave, but not overlap") {
  Twin<float, 1> x(counting({12}));
  const auto fill = [&](auto first, auto second) {
    cf::tie(first(x.device), second(x.device)) = cf::tuple(-1, -2);
  };
  const auto overlap = ContainsSubstring("tie: two targets overlap");
  CHECK_THROWS_WITH(fill(part(0, 6), part(5, 11)), overlap);
  CHECK_THROWS_WITH(fill(part(0, 12, 2), part(3, 12, 3)), overlap);
  CHECK_THROWS_WITH(fill(whole, whole), overlap);
  x.check();

  fill(part(0, 12, 2), part(1, 12, 2));
  x.expect(part(0, 12, 2), -1);
  x.expect(part(1, 12, 2), -2);
  x.check();
}

}  // namespace
