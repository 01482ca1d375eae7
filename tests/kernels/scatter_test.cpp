#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "support/host_indexing.hpp"
#include "support/numbers.hpp"
#include "support/twin.hpp"

namespace {

namespace cf = clfuse;
using namespace test;

double replace(double /*element*/, double value) { return value; }

/// The sum of each list, whose first number is the target's element and the rest terms for it.
template <cf::Element T>
std::vector<std::vector<T>> sums_by_each_path(const std::vector<std::vector<T>>& lists) {
  std::vector<T> elements, terms;
  std::vector<int> indices;
  for (const std::vector<T>& list : lists) {
    terms.insert(terms.end(), list.begin() + 1, list.end());
    indices.resize(terms.size(), static_cast<int>(elements.size()));
    elements.push_back(list[0]);
  }
  const auto sums_among = [&](std::size_t rows, int columns) {
    elements.resize(rows);
    cf::Tensor<T, 2> target =
        cf::broadcast_to(cf::Tensor<T, 2>(context(), {rows, 1}, elements), rows, columns);
    cf::scatter_add<0>(target, cf::Tensor<int, 1>(context(), {indices.size()}, indices),
                       cf::Tensor<T, 2>(context(), {terms.size(), 1}, terms));
    std::vector<T> sums = cf::eval(cf::slice<1>(target, columns - 1, columns)).to_vector();
    sums.resize(lists.size());
    return sums;
  };
  // Long rows take another path, and so does a target with more elements than there are terms.
  return {sums_among(lists.size(), 1), sums_among(lists.size(), 33),
          sums_among(lists.size() + terms.size(), 1)};
}

/// The same where the sums are exact, and so the paths must agree.
template <cf::Element T>
std::vector<T> scattered_sums(const std::vector<std::vector<T>>& lists) {
  const auto paths = sums_by_each_path(lists);
  for (const std::vector<T>& sums : paths) {
    CHECK(std::ranges::equal(
        sums, paths[0], [](T a, T b) { return a == b || (std::isnan(+a) && std::isnan(+b)); }));
  }
  return paths[0];
}

template <cf::FloatingElement T>
HostArray as_array(const std::vector<T>& values) {
  return {{std::ssize(values)}, {values.begin(), values.end()}};
}

TEST_CASE("Of the values for one element, the last wins", "[kernels][oclgrind]") {
  Random random(1);
  Twin<cf::half, 3> target(counting({3, 40, 5}));
  const Twin<std::int8_t, 3> indices(random.integers({3, 50, 5}, -40, 39));
  const Twin<float, 3> source(random.integers({5, 50, 3}, -999, -1));
  cf::scatter<1>(target.device, indices.device, cf::permute<2, 1, 0>(source.device));
  CHECK_THAT(download(target.device),
             equals(scattered<1>(target.host, counting({3, 40, 5}), indices.host,
                                 permute<2, 1, 0>(source.host), replace)));
}

TEST_CASE("A vector of indices adds rows to a view, and nothing around it", "[kernels][oclgrind]") {
  Random random(2);
  const auto view = [](auto&& x) { return transpose(slice<0>(slice<1>(x, 13, 1, -2), 1, -1)); };
  Twin<float, 2> target(random.integers({35, 16}));
  const Twin<std::int64_t, 1> indices(random.integers({40}, -6, 5));
  const Twin<float, 2> source(random.integers({40, 33}, -99, 99));
  cf::scatter_add<0>(view(target.device), indices.device, source.device * 0.5);
  CHECK_THAT(download(target.device),
             equals(scattered<0>(target.host, view(counting({35, 16})), indices.host,
                                 source.host * 0.5, std::plus<>())));
}

TEST_CASE("A scalar source counts the indices", "[kernels]") {
  cf::Tensor<std::int64_t, 2> counts(context(), {2, 7});
  const Twin<std::uint8_t, 2> indices(Random(3).integers({2, 50'001}, 0, 5));
  cf::scatter_add<-1>(counts, indices.device, 1);
  CHECK_THAT(download(counts), equals(scattered<-1>(counting({2, 7}) * 0, counting({2, 7}),
                                                    indices.host, 1, std::plus<>())));
}

TEST_CASE("The source and the indices may lie in the target", "[oclgrind]") {
  Twin<int, 1> x(Random(4).integers({90}, 0, 89));
  cf::scatter<0>(x.device, x.device, cf::flip<0>(x.device));
  x.host = scattered<0>(x.host, counting({90}), x.host, flip<0>(x.host), replace);
  x.check();

  cf::scatter_add<0>(x.device, x.device, 2);
  x.host = scattered<0>(x.host, counting({90}), x.host, 2, std::plus<>());
  x.check();
}

TEST_CASE("The source and the indices may be reductions") {
  const cf::Tensor<int, 2> scores(context(), {3, 2}, {1, 5, 7, 2, 3, 4});
  cf::Tensor<int, 1> totals(context(), {2});
  cf::scatter_add<0>(totals, cf::argmax<1>(scores), cf::max<1>(scores));
  CHECK(totals.to_vector() == std::vector{7, 9});
}

TEST_CASE("Integer sums carry and wrap round, and a sum of bools is their or", "[oclgrind]") {
  using Limits = std::numeric_limits<std::int64_t>;
  CHECK(scattered_sums<std::int8_t>({{100, 100, 57}, {0, -128, -1}}) ==
        std::vector<std::int8_t>{1, 127});
  CHECK(scattered_sums<std::int64_t>({{1, 0xffff'ffff, 0xffff'ffff},
                                      {0, Limits::max(), 1},
                                      {5, Limits::min(), Limits::max(), -1}}) ==
        std::vector<std::int64_t>{0x1'ffff'ffff, Limits::min(), 3});
  CHECK(scattered_sums<bool>({{true, true}, {false, true, true}, {true, false}, {false, false}}) ==
        std::vector{true, true, true, false});
}

TEMPLATE_TEST_CASE("Sums keep special values and survive cancellation", "[kernels][oclgrind]",
                   float, double) {
  using T = TestType;
  using Limits = std::numeric_limits<T>;
  constexpr T inf = Limits::infinity(), nan = Limits::quiet_NaN(), largest = Limits::max();
  constexpr T tiny = Limits::denorm_min(), big = 4 / Limits::epsilon();
  const std::vector<T> sums = scattered_sums<T>({{1, 2, nan},
                                                 {1, inf, -largest},
                                                 {1, -inf, -inf},
                                                 {1, inf, -inf},
                                                 {inf, -inf},
                                                 {nan, 1},
                                                 {0, largest, largest},
                                                 {0, largest, largest, -largest},
                                                 {tiny, tiny, 3 * tiny},
                                                 {0, big, 1, -big},
                                                 {1, largest, -largest},
                                                 {0, -largest, tiny},
                                                 {7, 0},
                                                 {8}});
  CHECK_THAT(as_array(sums), equals(as_array<T>({nan, inf, -inf, nan, nan, nan, inf, largest,
                                                 5 * tiny, 1, 1, -largest, 7, 8})));
}

TEST_CASE("A sum of halves rounds once") {
  CHECK_THAT(as_array(scattered_sums<cf::half>({{2048, 1, 1, 1, 1}, {0, 6e4, 6e4, -6e4}})),
             equals({{2}, {2052, 6e4}}));
}

TEMPLATE_TEST_CASE("Long sums are right to the last bits, whatever the order of their terms",
                   "[kernels]", float, double) {
  constexpr Format format = format_of<TestType>;
  Random random(5);
  std::vector<std::vector<TestType>> lists;
  std::vector<Exact> exact;
  for (const int scale : {format.min_exponent, -30, 0, format.max_exponent - 70}) {
    lists.push_back({0});
    exact.push_back(0);
    for (int i = 0; i < 20'000; ++i) {
      // Forty-eight bits span all the terms, so `exact` is.
      const auto digits = static_cast<TestType>(random.integer(-(1 << 23), 1 << 23));
      lists.back().push_back(std::ldexp(digits, scale + static_cast<int>(random.integer(0, 24))));
      exact.back() += lists.back().back();
    }
  }

  const auto paths = sums_by_each_path(lists);
  for (std::size_t i = 0; i < lists.size(); ++i) {
    for (const auto& sums : paths) CHECK(std::abs(sums[i] - exact[i]) <= format.ulp(exact[i]));
    std::reverse(lists[i].begin() + 1, lists[i].end());
  }
  CHECK(sums_by_each_path(lists) == paths);
}

TEMPLATE_TEST_CASE("What is left of terms that cancel is kept, or lost alike in any order",
                   "[kernels]", float, double) {
  constexpr int kept_bits = sizeof(TestType) == 4 ? 62 : 94;
  Random random(6);
  std::vector<std::vector<TestType>> lists;
  for (int scale = -20; scale < 44; ++scale) {
    const TestType big = std::ldexp(TestType{1.5}, scale);
    lists.push_back({0, std::ldexp(TestType{-1}, scale - kept_bits), big, -big});
    lists.push_back({0, big, -big});
    for (int i = 0; i < 70; ++i) {
      const auto digits = static_cast<TestType>(random.integer(-9999, 9999));
      lists.back().push_back(std::ldexp(digits, scale - static_cast<int>(random.integer(50, 110))));
    }
  }
  const auto paths = sums_by_each_path(lists);
  for (std::size_t i = 0; i < lists.size(); i += 2) {
    for (const auto& sums : paths) CHECK(sums[i] == lists[i][1]);
  }
  for (auto& list : lists) std::reverse(list.begin() + 1, list.end());
  CHECK(sums_by_each_path(lists) == paths);
}

TEST_CASE("Sums of floats are exact on both sides of the span that a double holds", "[kernels]") {
  std::vector<std::vector<float>> lists;
  for (int span = 24; span < 36; ++span) {
    const float big = std::ldexp(0x1.fffffep0F, span);
    lists.push_back({0, big, big, big, 0x1.000002p0F, -big, -big, -big, 0});
  }
  CHECK(scattered_sums(lists) == std::vector<float>(lists.size(), 0x1.000002p0F));
}

TEST_CASE("Rows are added however their indices crowd together", "[kernels][oclgrind]") {
  Random random(7);
  const Twin<float, 3> source(random.integers({2, 600, 34}, -99, 99));
  HostArray rows = random.integers({2, 600, 1}, -300, 299);
  // One row is named 200 times, and the next just often enough for its list to be split.
  for (int i = 0; i < 233; ++i) rows.values[2 * i] = i < 200 ? 7 : 8;
  const Twin<int, 3> indices(rows);
  Twin<float, 3> target(random.integers({2, 300, 34}));
  cf::scatter_add<1>(cf::flip<2>(target.device), indices.device, source.device);
  CHECK_THAT(download(target.device),
             equals(scattered<1>(target.host, flip<2>(counting({2, 300, 34})), indices.host,
                                 source.host, std::plus<>())));
}

TEST_CASE("A row with a bad index is left out, and one row alone is added", "[kernels][oclgrind]") {
  cf::Tensor<float, 3> x(context(), {2, 16, 2});
  cf::scatter_add<0>(x, cf::Tensor<int, 1>(context(), {3}, {1, 2, -1}), 1);
  check_one_report();
  cf::scatter_add<0>(x, cf::Tensor<int, 1>(context(), {1}, {0}), 5);
  CHECK_THAT(download(x),
             equals(tabulate({2, 16, 2}, [](const Dims& at) { return at[0] == 0 ? 5.0 : 2.0; })));
}

TEST_CASE("A bad index writes nothing, and the next wait throws once", "[kernels][oclgrind]") {
  cf::Tensor<float, 1> x(context(), {5});
  const auto after_bad = [&](std::int64_t bad, std::int64_t end) {
    CAPTURE(bad);
    x.copy_from({1, 2, 3, 4, 5});
    const cf::Tensor<std::int64_t, 1> indices(context(), {3}, {0, bad, -1});
    cf::scatter_add<0>(cf::slice<0>(x, 1, end), indices, 10);
    check_one_report();
    return x.to_vector();
  };
  for (const std::int64_t bad : wild_indices) {
    CHECK(after_bad(bad, 4) == std::vector<float>{1, 12, 3, 14, 5});
  }
  for (const int bad : {3, -4}) CHECK(after_bad(bad, 4) == std::vector<float>{1, 12, 3, 14, 5});
  CHECK(after_bad(0, 1) == std::vector<float>{1, 2, 3, 4, 5});  // The target is empty.
}

TEST_CASE("No indices write nothing, and a source must broadcast to its indices") {
  Twin<float, 1> x(counting({4}));
  const cf::Tensor<int, 1> none(context(), {0}), three(context(), {3});
  cf::scatter<0>(x.device, none, 1);
  CHECK_THROWS_WITH(cf::scatter<0>(x.device, three, x.device),
                    Catch::Matchers::ContainsSubstring("source [4], indices [3]"));
  x.check();
}

}  // namespace
