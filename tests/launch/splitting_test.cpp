// Statements that strain one kernel: the planner splits them where it must, and only there.
#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "support/twin.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("A reshape of a strided view takes one launch where strides describe it", "[oclgrind]") {
  const Twin<float, 2> x(counting({4, 6}));
  x.check_read([](const auto& a) { return reshape(transpose(a), -1); });
  x.check_read([](const auto& a) { return reshape(transpose(a), 3, 8); });
  x.check_read([](const auto& a) { return reshape(slice<1>(a, 1, 5), -1); });
  x.check_read([](const auto& a) { return reshape(broadcast_to(a, 2, 4, 6), 8, 6); });
  x.check_read([](const auto& a) { return slice<0>(reshape(slice<1>(a, 0, 6, 2), -1), 1, 9); });
  x.check_read([](const auto& a) { return reshape(pad<1>(a, 1, 1), 2, -1); });
}

TEST_CASE("A reshape that no strides describe goes through a temporary", "[oclgrind]") {
  const Twin<float, 2> x(counting({4, 6}));
  const auto regrouped = [](const auto& a) { return reshape(transpose(a), 4, 6); };
  CHECK_THAT(cf::explain(regrouped(x.device)), ContainsSubstring("no strides describe"));
  x.check_read(regrouped, 2);
  x.check_read([](const auto& a) { return slice<0>(reshape(transpose(a), -1), 3, 17); }, 2);
  x.check_read([](const auto& a) { return roll<0>(reshape(transpose(a), -1), 5); }, 2);
  x.check_read([&](const auto& a) { return regrouped(regrouped(regrouped(a))); }, 4);
  // Each has strides, but one splits the axis after every 4 elements and the other after every 6.
  const auto flat = [](const auto& a) { return reshape(transpose(a), -1); };
  x.check_read([&](const auto& a) { return flat(a) + flat(reshape(a, 6, 4)) * 32; }, 2);
}

TEST_CASE("A reshape of a strided view can be written", "[oclgrind]") {
  Twin<float, 2> x(counting({4, 6}));
  const Twin<float, 2> y(counting({6, 4}) + 100);
  const auto flat = [](auto& a) { return reshape(transpose(a), -1); };
  x.check_write(flat, y, [](const auto& a) { return reshape(a, -1); });
  x.check_write(flat, y, flat, 2);
  x.check_write(
      flat, x, [](const auto& a) { return reshape(a, -1); }, 2);
}

TEST_CASE("A target that no strides describe is written whole, and refused in part") {
  Twin<float, 2> x(counting({4, 6}));
  const auto regrouped = [](auto& a) { return transpose(reshape(transpose(a), 4, 6)); };
  x.check_write(
      regrouped, Twin<float, 1>(counting({4}) + 100), [](const auto& a) { return a * 2; }, 2);
  CHECK_THROWS_WITH(cf::slice<0>(regrouped(x.device), 1, 3) = 1,
                    ContainsSubstring("[6, 4] to [4, 6]; write to a copy instead"));
  x.check();
}

template <int Rank, std::size_t count>
struct Many {
  std::array<HostArray, count> host;
  std::array<cf::Tensor<float, Rank>, count> device;

  explicit Many(const Dims& shape) {
    Random random(count);
    for (std::size_t i = 0; i < count; ++i) {
      host[i] = random.integers(shape);
      device[i] = upload<float, Rank>(host[i]);
    }
  }
};

/// Adds `count` terms as a balanced tree, which has few distinct types.
template <std::size_t count, std::invocable<std::size_t> Term>
auto add_up(const Term& term, std::size_t first = 0) {
  if constexpr (count == 1) {
    return term(first);
  } else {
    return add_up<count / 2>(term, first) + add_up<count - count / 2>(term, first + count / 2);
  }
}

TEST_CASE("More tensors than a kernel's arguments can hold") {
  constexpr std::size_t count = 64;
  const Many<1, count> x({37});
  const auto total = [](const auto& all) {
    return add_up<count>([&](std::size_t i) { return reshape(all[i], -1); });
  };
  static_assert(cf::kernel_count<decltype(total(x.device))> > 1);
  CHECK_THAT(cf::explain(total(x.device)), ContainsSubstring("cannot take all the arguments"));
  CHECK_THAT(download(total(x.device)), equals(total(x.host)));
}

TEST_CASE("Tensors whose strides outgrow the arguments only at a high rank") {
  constexpr std::size_t count = 24;
  const Many<8, count> x(Dims(8, 2));
  const auto total = [](const auto& all) {
    return add_up<count>([&](std::size_t i) { return permute<7, 6, 5, 4, 3, 2, 1, 0>(all[i]); });
  };
  static_assert(cf::kernel_count<decltype(total(x.device))> == 1);
  CHECK_THAT(download(total(x.device)), equals(total(x.host)));
}

template <int depth>
auto chain(const auto& x) {
  if constexpr (depth == 0) {
    return x + 0;
  } else {
    return depth - chain<depth - 1>(x);
  }
}

TEST_CASE("A chain of 200 nodes is one kernel") {
  Twin<float, 1>(counting({37})).check_read([](const auto& a) { return chain<99>(a); });
}

TEST_CASE("A tie of more targets than one kernel can take rotates them") {
  constexpr std::size_t count = 26;
  Many<1, count> x({37});
  [&]<std::size_t... i>(std::index_sequence<i...>) {
    cf::tie(x.device[i]...) = cf::tuple(x.device[(i + 1) % count]...);
  }
  (std::make_index_sequence<count>());
  for (std::size_t i = 0; i < count; ++i) {
    CHECK_THAT(download(x.device[i]), equals(x.host[(i + 1) % count]));
  }
}

}  // namespace
