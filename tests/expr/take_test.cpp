#include <cstdint>
#include <limits>
#include <vector>

#include "support/host_indexing.hpp"
#include "support/host_reductions.hpp"

namespace {

namespace cf = clfuse;
using namespace test;

/// Random indices for an axis, half of them negative.
template <cf::Element T, int Rank>
Twin<T, Rank> indices(const Dims& shape, std::int64_t extent) {
  return Twin<T, Rank>(Random(extent).integers(shape, -extent, extent - 1));
}

TEST_CASE("take puts indices of any rank in place of any axis", "[kernels][oclgrind]") {
  const Twin<float, 3> x(counting({4, 5, 19}));
  Given(x, indices<std::int64_t, 1>({7}, 4)).check([](const auto& a, const auto& i) {
    return take<0>(a, i);
  });
  Given(x, indices<std::int8_t, 2>({2, 3}, 5)).check([](const auto& a, const auto& i) {
    return take<1>(a, i);
  });
  Given(x, indices<std::int32_t, 1>({37}, 19)).check([](const auto& a, const auto& i) {
    return take<-1>(a, i);
  });
  Given(x, indices<std::int16_t, 0>({}, 5)).check([](const auto& a, const auto& i) {
    return take<-2>(a, i);
  });
}

TEST_CASE("Small indices reach along an axis that their type cannot count") {
  const Twin<std::int16_t, 1> x(counting({300}));
  Given(x, Twin<std::uint8_t, 1>({{3}, {255, 128, 0}}),
        Twin<std::int8_t, 1>({{3}, {-1, -128, 127}}))
      .check([](const auto& a, const auto& i, const auto& j) {
        return take<0>(a, i) - take<0>(a, j);
      });
}

TEST_CASE("take_along broadcasts the other axes both ways", "[oclgrind]") {
  const auto along_middle = [](const auto& a, const auto& i) { return take_along<1>(a, i); };
  Given(Twin<cf::half, 3>(counting({3, 6, 17})), indices<int, 3>({3, 9, 17}, 6))
      .check(along_middle);
  Given(Twin<cf::half, 3>(counting({1, 6, 17})), indices<int, 3>({3, 2, 1}, 6)).check(along_middle);
  Given(Twin<cf::half, 3>(counting({3, 1, 17})), indices<int, 3>({3, 9, 17}, 1))
      .check(along_middle);
}

TEST_CASE("take reads views and expressions, and lies beneath them") {
  const Twin<float, 2> x(counting({6, 20}));
  const auto rows = indices<int, 1>({9}, 6);
  Given(x, rows).check([](const auto& a, const auto& i) {
    return take<1>(transpose(slice<1>(a, 17, 0, -2)) * 2 + slice<0>(i, 0, 6), flip<0>(i));
  });
  Given(x, rows).check(
      [](const auto& a, const auto& i) { return take<1>(roll<1>(pad<1>(a, 2, 1, 7), 1), i); });
  Given(x, rows).check([](const auto& a, const auto& i) {
    return pad<0>(reshape(take<0>(a, i), 18, 10), 1, 2, -1);
  });
  Given(x, rows).check(
      [](const auto& a, const auto& i) { return take<0>(reshape(transpose(a), -1), i * 19); });
}

TEST_CASE("Gathers nest, in the input and in the indices") {
  Given(Twin<std::int64_t, 2>(counting({7, 9})), indices<int, 1>({7}, 7))
      .check([](const auto& a, const auto& i) {
        return take<0>(take<1>(take<0>(take<1>(a, i), take<0>(i, i)), i), i);
      });
}

TEST_CASE("take fuses with a reduction above or beneath it", "[kernels]") {
  const Twin<float, 2> x(counting({6, 21}));
  const auto check_fused = [&](const auto& places, auto function) {
    static_assert(cf::kernel_count<decltype(function(x.device, places.device))> == 1);
    Given(x, places).check(function);
  };
  check_fused(indices<int, 1>({40}, 6),
              [](const auto& a, const auto& i) { return sum<0>(take<0>(a, i)); });
  check_fused(indices<int, 2>({6, 1}, 21), [](const auto& a, const auto& i) {
    return take_along<1>(a - max<1>(a, cf::keepdims), i);
  });
}

TEST_CASE("A tensor may be permuted by itself in place", "[oclgrind]") {
  Twin<int, 1> x(Random(1).integers({70}, 0, 69));
  x.device = cf::take<0>(x.device, x.device);
  x.host = take<0>(x.host, x.host);
  x.check();
}

TEST_CASE("take reads 0 for a bad index, and the next wait throws once", "[kernels][oclgrind]") {
  const cf::Tensor<float, 1> x(context(), {3}, {1, 2, 3});
  const auto check_bad = [&]<std::integral I>(I bad) {
    CAPTURE(bad);
    const cf::Tensor y = cf::take<0>(x + 1, cf::Tensor<I, 1>(context(), {3}, {2, bad, 0}));
    check_one_report();
    CHECK(y.to_vector() == std::vector<float>{4, 0, 2});
  };
  for (const std::int64_t bad : wild_indices) check_bad(bad);
  for (const std::int64_t bad : {3, -4}) check_bad(bad);
  check_bad(std::numeric_limits<std::uint64_t>::max());
}

TEST_CASE("Padding holds no index that could be bad", "[oclgrind]") {
  Given(Twin<float, 1>(counting({3})), Twin<int, 1>({{2}, {102, 99}}))
      .check([](const auto& a, const auto& i) { return pad<0>(take<0>(a, i - 100), 3, 20); });
}

TEST_CASE("take accepts empty tensors, but an empty axis has no good index", "[oclgrind]") {
  const auto rows = [](const auto& a, const auto& i) { return take<0>(a, i); };
  const Twin<int, 1> no_index(counting({0})), two(counting({2}));
  Given(Twin<float, 2>(counting({3, 4})), no_index).check(rows);
  Given(Twin<float, 2>(counting({3, 0})), two).check(rows);

  const Twin<float, 2> no_rows(counting({0, 4}));
  Given(no_rows, no_index).check(rows);
  const cf::Tensor y = rows(no_rows.device, two.device);
  check_one_report();
  CHECK_THAT(download(y), equals(rows(no_rows.host, two.host)));
}

TEST_CASE("An empty row has no index that could be bad", "[kernels][oclgrind]") {
  const cf::Tensor<float, 1> no_values(context(), {0}), values(context(), {2}, {5, 6});
  const cf::Tensor<int, 2> no_indices(context(), {3, 0});
  CHECK(cf::sum<1>(cf::take<0>(no_values, no_indices)).to_vector() == std::vector<float>(3));

  const cf::Tensor<int, 1> places(context(), {3}, {1, 2, 0});
  const cf::Tensor y =
      cf::sum<1>(cf::take<0>(values, no_indices + 7)) + cf::take<0>(values, places);
  check_one_report();
  CHECK(y.to_vector() == std::vector<float>{6, 0, 5});
}

TEST_CASE("take_along refuses other axes that do not broadcast") {
  const cf::Tensor<int, 2> x(context(), {2, 3}), places(context(), {4, 3});
  CHECK_THROWS_WITH(cf::take_along<1>(x, places),
                    "take_along: shapes do not broadcast: [2, 3] and [4, 3]");
  cf::Tensor<float, 2> target(context(), {2, 3});
  CHECK_THROWS_WITH(cf::scatter<1>(target, cf::zeros<int>(context(), 4, 3), 1),
                    "scatter: shapes do not broadcast: [2, 3] and [4, 3]");
}

}  // namespace
