#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "support/host_indexing.hpp"
#include "support/host_reductions.hpp"
#include "support/program.hpp"
#include "support/schedules.hpp"
#include "support/twin.hpp"

namespace {

namespace cf = clfuse;
using namespace test;

/// The places along an axis, from that of the largest value down. NaN is the largest.
template <int named>
HostArray descending_order(const HostArray& x) {
  const std::size_t axis = x.axis(named);
  const std::int64_t stride = count_of({x.shape.begin() + axis + 1, x.shape.end()});
  HostArray result = x;
  for (std::int64_t start = 0; start < count_of(x.shape); ++start) {
    if (start / stride % x.shape[axis] != 0) continue;
    Dims order = steps(0, x.shape[axis]);
    std::ranges::stable_sort(
        order, [](double a, double b) { return a > b || (std::isnan(a) && !std::isnan(b)); },
        [&](std::int64_t place) { return x.values[start + place * stride]; });
    for (std::int64_t i = 0; i < x.shape[axis]; ++i) result.values[start + i * stride] = order[i];
  }
  return result;
}

template <int axis>
void check_topk(const cf::Expression auto& x, const HostArray& host, std::int64_t count) {
  CAPTURE(host.shape, count);
  const auto [values, indices] = cf::eval(cf::topk<axis>(x, count));
  const HostArray expected = slice<axis>(descending_order<axis>(host), 0, count);
  CHECK_THAT(download(indices), equals(expected));
  CHECK_THAT(download(values), equals(take_along<axis>(host, expected)));
}

template <int axis, cf::Element T, int Rank>
void check_topk(const HostArray& host, std::int64_t count) {
  check_topk<axis>(upload<T, Rank>(host), host, count);
}

TEST_CASE("topk takes from none to all of a row, and equals keep their order",
          "[kernels][oclgrind]") {
  const HostArray x = Random(1).integers({5, 7}, -2, 2);
  for (const int count : {0, 1, 5, 7}) check_topk<-1, float, 2>(x, count);
}

TEST_CASE("topk puts NaN first, and tells the lowest value from no value", "[kernels]") {
  constexpr double inf = infinity;
  const HostArray x({2, 7}, {-inf, 0.0, NAN, inf, -0.0, -NAN, -inf,  //
                             -inf, -inf, -inf, -inf, -inf, -inf, -inf});
  check_topk<-1, float, 2>(x, 7);
}

TEST_CASE("topk works along leading and middle axes of every kind of element") {
  Random random(2);
  check_topk<0, cf::half, 2>(random.integers({33, 70}, -99, 99) / 4, 2);
  check_topk<1, std::int8_t, 3>(random.integers({3, 100, 5}, -128, -120), 100);
  check_topk<0, bool, 1>(random.integers({9}, 0, 1), 9);
  check_topk<0, double, 1>(random.integers({9}) * 0x1p-50 + 1, 3);
}

TEST_CASE("topk compares all 64 bits of an integer") {
  constexpr std::uint64_t top = std::numeric_limits<std::uint64_t>::max();
  const cf::Tensor<std::uint64_t, 1> x(context(), {5}, {0, top - 1, 1, top, 0});
  const auto [values, indices] = cf::eval(cf::topk<0>(x, 5));
  CHECK(values.to_vector() == std::vector<std::uint64_t>{top, top - 1, 1, 0, 0});
  CHECK(indices.to_vector() == std::vector<std::int64_t>{3, 1, 2, 0, 4});
}

TEST_CASE("topk orders the extremes of signed integers and of double") {
  check_topk<0, std::int32_t, 1>({{5}, {-0x1p31, 0, 0x1p31 - 1, -1, -0x1p31}}, 5);
  check_topk<0, std::int64_t, 1>({{5}, {-0x1p63, 0, 0x1p62, -1, -0x1p63}}, 5);
  check_topk<0, double, 1>({{7}, {-0x1p-1074, -0.0, -NAN, 0.0, -infinity, 0x1p-1074, NAN}}, 7);
}

TEST_CASE("topk merges the tiles of long rows", "[kernels]") {
  const HostArray x = Random(3).integers({2, 70'001}, -3000, 3000);
  for (const int count : {3, 17'000, 70'001}) check_topk<1, float, 2>(x, count);
}

TEST_CASE("topk merges an odd number of tiles", "[oclgrind]") {
  check_topk<1, std::int64_t, 2>(Random(4).integers({1, 3700}, 0, 999), 600);
}

TEST_CASE("topk finds a few among many, wherever they lie", "[kernels][oclgrind]") {
  constexpr int columns = 1000;
  // Rising, all equal, all last, and then every so many columns, which is how piles are dealt.
  const HostArray x = tabulate({40, columns}, [](const Dims& at) -> double {
    const std::int64_t row = at[0], column = at[1];
    if (row < 3) return row == 0 ? column : row == 1 ? -infinity : column >= columns - 5;
    return column % (4 * row) == 3 ? column % 7 : -1;
  });
  check_topk<1, float, 2>(x, 9);
}

/// Calls `use` with the plan of just the sort in a topk of three rows.
template <cf::Element T>
void with_plan(std::int64_t columns, std::int64_t count, const cf::DeviceTraits& device,
               const auto& use) {
  using namespace cf::detail;
  CAPTURE(columns, count);
  const cf::Tensor<T, 2> x(context(), {3, columns}, cf::deferred);
  cf::Tensor<std::int64_t, 2> target(context(), x.shape(), cf::deferred);
  auto order = make_node<Apply<op::topk, Kind::sort, 1>>({count}, x);
  using Store = typename Assignment<decltype(target), decltype(order)>::Store;
  const auto operands = operands_of({{input_of(target), input_of(order)}});
  use(BoundPlan(Compiled<Store>::recipe, operands, device));
}

TEST_CASE("topk gives the same order by tiny tiles, sifted or merged many times", "[kernels]") {
  using cf::detail::Knobs;
  const cf::DeviceTraits& device = context().device();
  for (const int count : {5, 300}) {
    with_plan<float>(40'001, count, device, [&](const auto& plan) {
      cf::detail::StepTrials trials(plan, 0, context(), device);
      trials.verify(plan.knobs(0));
      CHECK(trials.verify(device.schedules == cf::Schedules::cpu ? Knobs{1} : Knobs{2, 8, 4}));
    });
  }
}

TEST_CASE("Every schedule of topk fits a small GPU") {
  cf::DeviceTraits device = context().device();
  device.schedules = cf::Schedules::gpu;
  const auto check_fit = [&](const cf::detail::BoundPlan& plan) {
    const auto& step = plan.steps()[0];
    bool fits = !plan.family(step).configure(step.problem, plan.knobs(0), device).empty();
    for (const auto& knobs : candidates(plan.family(step), step.problem, plan.knobs(0), device)) {
      for (const auto& launch : plan.family(step).configure(step.problem, knobs, device)) {
        const int items = std::stoi(launch.variant.substr(launch.variant.find("ITEMS ") + 6));
        fits &= launch.group_size <= device.max_group_size &&
                16 * items * launch.group_size + 16 <= device.local_memory_bytes;
      }
    }
    CHECK(fits);
  };
  for (const auto& [kibibytes, group] : {std::pair(16, 64), std::pair(21, 256)}) {
    device.local_memory_bytes = kibibytes << 10;
    device.max_group_size = group;
    for (const int columns : {34, 1250, 200'000}) {
      for (const int count : {2, columns})
        with_plan<std::int64_t>(columns, count, device, check_fit);
    }
  }
}

TEST_CASE("topk reads views, expressions and reductions") {
  const Twin<float, 2> x(Random(5).integers({12, 10}));
  const auto viewed = [](const auto& a) {
    return pad<0>(reshape(transpose(a), 20, 6), 1, 2, 40) * -2;
  };
  check_topk<0>(viewed(x.device), viewed(x.host), 4);

  const auto shifted = [](const auto& a) { return a - max<1>(a, cf::keepdims); };
  check_topk<1>(shifted(x.device), shifted(x.host), 3);
}

TEST_CASE("topk sorts a tensor in place") {
  cf::Tensor<float, 2> x(context(), {2, 3}, {1, 3, 2, 6, 4, 5});
  cf::Tensor<std::int64_t, 2> indices;
  cf::tie(x, indices) = cf::topk<1>(x, 3);
  CHECK(x.to_vector() == std::vector<float>{3, 2, 1, 6, 5, 4});
  CHECK(indices.to_vector() == std::vector<std::int64_t>{1, 2, 0, 0, 2, 1});
}

TEST_CASE("topk accepts empty tensors, and refuses a count that the axis lacks") {
  check_topk<1, float, 2>(counting({0, 4}), 2);
  check_topk<1, float, 2>(counting({4, 0}), 0);
  const cf::Tensor<float, 2> x(context(), {2, 3});
  CHECK_THROWS_WITH(cf::topk<1>(x, 4), Catch::Matchers::EndsWith("count 4, shape [2, 3]"));
  CHECK_THROWS_WITH(cf::topk<1>(x, -1), Catch::Matchers::EndsWith("count -1, shape [2, 3]"));
}

TEST_CASE("The kernel_source of topk is a complete program") {
  using Top = decltype(cf::topk<1>(cf::Tensor<float, 2>(), 1));
  CHECK(build(cf::kernel_source<Top>).getInfo<CL_PROGRAM_KERNEL_NAMES>() == "run");
}

}  // namespace
