#include <tuple>

#include "support/twin.hpp"

namespace {

namespace cf = clfuse;
using namespace test;

TEST_CASE("Values of one shape come from one kernel, whatever their types", "[oclgrind]") {
  const Twin<float, 2> x(counting({3, 7}));
  cf::Tensor<float, 2> doubled(context(), {3, 7});
  cf::Tensor<bool, 2> large;
  const auto values = cf::tuple(x.device * 2, x.device > 9);
  static_assert(cf::kernel_count<decltype(values)> == 1);
  CHECK(launches_of([&] { cf::tie(doubled, large) = values; }) == 1);
  CHECK_THAT(download(doubled), equals(x.host * 2));
  CHECK_THAT(download(large), equals(map(x.host, [](double v) { return v > 9; })));

  const auto [first, second] = cf::eval(values);
  CHECK(first.to_vector() == doubled.to_vector());
  CHECK(second.to_vector() == large.to_vector());
}

TEST_CASE("Values of different shapes and ranks take a kernel each") {
  const Twin<float, 1> a(counting({5}));
  const Twin<float, 1> b(counting({9}));
  const Twin<float, 2> c(counting({2, 3}));
  const cf::Tensor<float, 1> none(context(), {0});
  const auto values = cf::tuple(none + 1, a.device + 1, b.device + 2, c.device + 3);
  CHECK(launches_of([&] { cf::eval(values); }) == 3);
  const auto [empty, u, v, w] = cf::eval(values);
  CHECK(empty.size() == 0);
  CHECK_THAT(download(u), equals(a.host + 1));
  CHECK_THAT(download(v), equals(b.host + 2));
  CHECK_THAT(download(w), equals(c.host + 3));
}

TEST_CASE("A tie writes scalars and broadcast values through views") {
  Twin<float, 2> x(counting({4, 8}));
  const Twin<float, 1> row(counting({8}) + 100);
  const auto top = [](auto& a) { return slice<0>(a, 0, 2); };
  auto bottom = cf::slice<0>(x.device, 2, 4);
  cf::tie(top(x.device), bottom) = cf::tuple(-1, row.device);
  x.expect(whole, row.host);
  x.expect(top, -1);
  x.check();
}

}  // namespace
