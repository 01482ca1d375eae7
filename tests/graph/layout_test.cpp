// Layouts and their overlap, against lists of every element's offset. Needs no device.
#include "clfuse/graph/layout.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "clfuse/graph/overlap.hpp"
#include "clfuse/graph/view_rules.hpp"
#include "support/host_array.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using cf::detail::Layout;

constexpr std::int64_t storage_elements = 360;

/// Three extents whose product is `count`.
Dims factorise(std::int64_t count, Random& random) {
  Dims shape;
  while (shape.size() < 2) {
    const std::int64_t extent = random.integer(1, std::min<std::int64_t>(count, 12));
    if (count % extent != 0) continue;
    shape.push_back(extent);
    count /= extent;
  }
  shape.push_back(count);
  return shape;
}

/// A view of rank 3, both as a layout and as its elements' offsets.
struct View {
  HostArray offsets;
  Layout layout = Layout::dense(shape());

  cf::Shape shape() const { return {offsets.shape[0], offsets.shape[1], offsets.shape[2]}; }

  void rotate() {
    layout.relabel({0x102});
    offsets = permute<2, 0, 1>(offsets);
  }

  bool slice_middle(Random& random) {
    const std::int64_t extent = offsets.shape[1];
    const std::int64_t begin = random.integer(0, extent - 1);
    const std::int64_t step = random.integer(1, 3) * (2 * begin < extent ? 1 : -1);
    const std::int64_t end = step * 2 * extent;
    const bool folded =
        layout.slice(1, shape(), cf::detail::slice_numbers(extent, begin, end, step));
    offsets = slice<1>(offsets, begin, end, step);
    return folded;
  }

  bool regroup(Random& random) {
    const cf::Shape from = shape();
    offsets.shape = factorise(from.elements(), random);
    return layout.reshape(from, shape());
  }

  void broadcast_first() {
    if (offsets.shape[0] == 1) offsets = broadcast_to(offsets, 2, shape()[1], shape()[2]);
  }
};

/// Nothing if the views do not fold into one layout.
std::optional<View> random_view(Random& random) {
  View view{counting(factorise(storage_elements, random))};
  for (std::int64_t left = random.integer(1, 7); left > 0; --left) {
    const std::int64_t kind = random.integer(0, 6);
    if (kind < 2) view.rotate();
    if (kind == 2) view.broadcast_first();
    if (kind == 3 && !view.regroup(random)) return std::nullopt;
    if (kind > 3 && !view.slice_middle(random)) return std::nullopt;
  }
  return view;
}

HostArray offsets_by_layout(const View& view) {
  return tabulate(view.offsets.shape, [&](const Dims& at) {
    std::int64_t offset = view.layout.offset;
    for (const auto& factor : view.layout.factors) {
      offset += factor.stride * (at[2 - factor.axis] / factor.unit % factor.extent);
    }
    return static_cast<double>(offset);
  });
}

TEST_CASE("A layout places every element where its views do") {
  Random random(1);
  int folded = 0;
  int tangled = 0;
  for (int round = 0; round < 1000; ++round) {
    const std::optional<View> view = random_view(random);
    if (!view) continue;
    CAPTURE(round);
    REQUIRE_THAT(offsets_by_layout(*view), equals(view->offsets));
    ++folded;
    tangled += view->layout.is_tangled(view->shape()) ? 1 : 0;
  }
  CHECK(folded > 500);
  CHECK(tangled > 20);
}

TEST_CASE("Any reshape of dense storage has one stride for each axis") {
  Random random(2);
  View view{counting(factorise(storage_elements, random))};
  for (int round = 0; round < 200; ++round) {
    REQUIRE(view.regroup(random));
    REQUIRE(!view.layout.is_tangled(view.shape()));
  }
}

TEST_CASE("Two layouts overlap exactly if they have an element in common") {
  Random random(3);
  std::vector<View> views;
  while (views.size() < 150) {
    if (const std::optional<View> view = random_view(random)) views.push_back(*view);
  }
  int apart = 0;
  for (const View& a : views) {
    const std::set<double> held(a.offsets.values.begin(), a.offsets.values.end());
    for (const View& b : views) {
      const bool common = std::ranges::any_of(b.offsets.values,
                                              [&](double offset) { return held.contains(offset); });
      REQUIRE(cf::detail::overlap(a.layout, b.layout) == common);
      apart += common ? 0 : 1;
    }
  }
  CHECK(apart > 500);
}

TEST_CASE("Overlap stays exact for huge interleaved views") {
  constexpr std::int64_t side = 1 << 24;
  const auto columns = [&](std::int64_t begin, std::int64_t count, std::int64_t step) {
    Layout layout = Layout::dense({side, side + 1});
    REQUIRE(layout.slice(0, {side, side + 1}, {begin, count, step}));
    return layout;
  };
  CHECK(!cf::detail::overlap(columns(0, side / 2, 2), columns(1, side / 2, 2)));
  CHECK(!cf::detail::overlap(columns(0, side / 2, 1), columns(side, side / 2, -1)));
  CHECK(cf::detail::overlap(columns(0, side / 2, 2), columns(1, side / 4, 3)));
}

}  // namespace
