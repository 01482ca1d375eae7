#include <cstdint>
#include <limits>
#include <vector>

#include "support/twin.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Floats = std::vector<float>;

TEST_CASE("zeros, ones and full have the type and the shape that they are given") {
  static_assert(std::same_as<cf::element_t<decltype(cf::zeros(context(), 1))>, float>);
  static_assert(std::same_as<cf::element_t<decltype(cf::ones<bool>(context(), 1))>, bool>);
  static_assert(std::same_as<cf::element_t<decltype(cf::full(context(), 7, 1))>, int>);
  CHECK_THAT(download(cf::zeros(context(), 2, 3U)), equals(broadcast_to(0, 2, 3)));
  CHECK_THAT(download(cf::ones(context(), 2, 3)), equals(broadcast_to(1, 2, 3)));
  CHECK_THAT(download(cf::full(context(), -2.5F, 2, 3)), equals(broadcast_to(-2.5, 2, 3)));
  constexpr auto largest = std::numeric_limits<std::uint64_t>::max();
  CHECK(cf::full(context(), largest).item() == largest);
}

TEST_CASE("Generators have no storage") {
  const auto allocations = context().stats().allocations;
  const auto huge = cf::ones(context(), 1 << 20, 1 << 20) * cf::arange(context(), 1 << 20);
  CHECK(huge.size() == std::int64_t{1} << 40);
  CHECK(context().stats().allocations == allocations);
}

TEST_CASE("arange counts, and stops short of its end") {
  CHECK(cf::arange(context(), 100).to_vector() == steps(0, 100));
  CHECK(cf::arange(context(), 0).size() == 0);
  for (const Dims& given : {Dims{2, 11, 3}, {2, 12, 3}, {5, -4, -2}, {3, 3, 1}, {3, 9, -1}}) {
    CHECK(cf::arange<std::int64_t>(context(), given[0], given[1], given[2]).to_vector() ==
          steps(given[0], given[1], given[2]));
  }
  CHECK(cf::arange<float>(context(), 1, 2, 0.25).to_vector() == Floats{1, 1.25, 1.5, 1.75});
  CHECK(cf::arange<std::uint8_t>(context(), 255, 0, -100).to_vector() ==
        std::vector<std::uint8_t>{255, 155, 55});
}

TEST_CASE("arange spans the whole range of its type") {
  constexpr auto low = std::numeric_limits<std::int64_t>::min();
  constexpr auto high = std::numeric_limits<std::int64_t>::max();
  CHECK(cf::arange<std::int64_t>(context(), low, high, high).to_vector() ==
        Dims{low, -1, high - 1});
}

TEST_CASE("linspace is even, and exact at both ends") {
  const auto values = [](int count) { return cf::linspace(context(), 0.1, 7.3, count); };
  CHECK_THAT(download(values(37)), equals(counting({37}) * 0.2 + 0.1, 0x1p-23));
  CHECK(values(37).to_vector().front() == 0.1F);
  CHECK(values(37).to_vector().back() == 7.3F);
  CHECK(values(2).to_vector() == Floats{0.1F, 7.3F});
  CHECK(values(1).to_vector() == Floats{0.1F});
  CHECK(values(0).size() == 0);
  CHECK(cf::linspace(context(), -3e38, 3e38, 2).to_vector() == std::vector{-3e38F, 3e38F});
  CHECK(cf::linspace<double>(context(), 0.1, 7.3, 2).to_vector() == std::vector{0.1, 7.3});
  CHECK(cf::linspace<double>(context(), -1.7e308, 1.7e308, 3).to_vector() ==
        std::vector{-1.7e308, 0.0, 1.7e308});
  static_assert(
      std::same_as<cf::element_t<decltype(cf::linspace<cf::half>(context(), 0, 1, 2))>, cf::half>);
}

TEST_CASE("eye has ones on its diagonal") {
  const auto diagonal = [](const Dims& at) { return at[0] == at[1] ? 1 : 0; };
  CHECK_THAT(download(cf::eye(context(), 5)), equals(tabulate({5, 5}, diagonal)));
  CHECK_THAT(download(cf::eye(context(), 3, 7)), equals(tabulate({3, 7}, diagonal)));
  CHECK_THAT(download(cf::eye(context(), 7, 3)), equals(tabulate({7, 3}, diagonal)));
}

TEST_CASE("Views apply to generators") {
  const auto view = [](const auto& x) { return flip<0>(transpose(reshape(x, 5, 7))); };
  CHECK_THAT(download(view(cf::arange<int>(context(), 35))), equals(view(counting({35}))));
}

}  // namespace
