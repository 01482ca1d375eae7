#include <clfuse/clfuse.hpp>

#include <cstdint>
#include <vector>

#include "support/catch.hpp"
#include "support/context.hpp"

namespace cf = clfuse;
using Catch::Matchers::ContainsSubstring;
using cf::Type;

namespace {

constexpr cf::Function<"lerp(a, b, t)", "a + t * (b - a)"> lerp;

}  // namespace

// A sketch holds each value once, so equal numbers mean equal graphs, and no kernel is needed.
TEST_CASE("an operator on symbols gives the graph of the typed one") {
  const cf::Sketch sketch(test::context());
  const cf::Symbol x = sketch.input(Type::float16, {2, 3, 4}),
                   w = sketch.input(Type::float16, {4, 5}), v = sketch.input(Type::float32, {4}),
                   i = sketch.input(Type::int32, {2, 2});
  const auto tx = x.as<cf::half, 3>();
  const auto tw = w.as<cf::half, 2>();
  const auto tv = v.as<float, 1>();
  const auto ti = i.as<std::int32_t, 2>();
  const auto id = [&](const auto& typed) { return sketch.value(typed).id(); };

  CHECK(cf::where(x > 1, cf::gelu(x * 0.5), v).id() ==
        id(cf::where(tx > 1, cf::gelu(tx * 0.5), tv)));
  CHECK(lerp(x, tv, 0.25).id() == id(lerp(tx, tv, 0.25)));
  CHECK((cf::cast(x, Type::int8) + cf::cast<double>(v)).id() ==
        id(cf::cast<std::int8_t>(tx) + cf::cast<double>(tv)));
  CHECK(cf::permute(x, {2, 0, 1}).id() == id(cf::permute<2, 0, 1>(tx)));
  CHECK(cf::transpose(x).id() == id(cf::transpose(tx)));
  CHECK(cf::reshape(x, std::vector<int>{6, -1}).id() == id(cf::reshape(tx, 6, -1)));
  CHECK(cf::reshape(x, 6, -1).id() == id(cf::reshape(tx, 6, -1)));
  CHECK(cf::broadcast_to(v, 3, 4).id() == id(cf::broadcast_to(tv, 3, 4)));
  CHECK(cf::squeeze(cf::unsqueeze(x, 1), -3).id() == id(cf::squeeze<1>(cf::unsqueeze<1>(tx))));
  CHECK(cf::flip(cf::slice(x, -1, 1, 4, 2), 0).id() == id(cf::flip<0>(cf::slice<-1>(tx, 1, 4, 2))));
  CHECK(cf::pad(x, 1, 2, 3, 0.5).id() == id(cf::pad<1>(tx, 2, 3, 0.5)));
  CHECK(cf::concat({x, x + v, x}, 1).id() == id(cf::concat<1>(tx, tx + tv, tx)));
  CHECK(cf::roll(x, 2, -1).id() == id(cf::roll<2>(tx, -1)));
  CHECK(cf::take(x, 1, i).id() == id(cf::take<1>(tx, ti)));
  CHECK(cf::topk(x, -1, 2).values.id() == id(std::get<0>(cf::topk<-1>(tx, 2).values)));
  CHECK(cf::sum(x, {0, 2}, cf::keepdims).id() == id(cf::sum<0, 2>(tx, cf::keepdims)));
  CHECK(cf::argmax(x, 1, false).id() == id(cf::argmax<1>(tx)));
  CHECK(cf::var(x).id() == id(cf::var(tx)));
  CHECK(cf::cumsum(i, 0, cf::exclusive).id() == id(cf::cumsum<0>(ti, cf::exclusive)));
  CHECK(cf::softmax(x, 1).id() == id(cf::softmax<1>(tx)));
  CHECK(cf::log_softmax(v, 0).id() == id(cf::log_softmax<0>(tv)));
  CHECK(cf::layer_norm(x, v, 1).id() == id(cf::layer_norm(tx, tv, 1)));
  CHECK(cf::matmul(x, w).id() == id(cf::matmul(tx, tw)));
  CHECK(cf::matmul(v, tw).id() == id(cf::matmul(tv, tw)));
  CHECK(sketch.arange(Type::int64, {7}).id() == id(cf::arange(sketch.context(), 7)));

  const cf::Symbol image = sketch.input(Type::float32, {1, 8, 8, 4});
  const auto typed = image.as<float, 4>();
  CHECK(cf::conv2d(image, image, {.padding = 1}).id() ==
        id(cf::conv2d(typed, typed, {.padding = 1})));
  CHECK(cf::avg_pool2d(image).id() == id(cf::avg_pool2d(typed)));
  CHECK(cf::attention(image, image, image, {.causal = true}).id() ==
        id(cf::attention(typed, typed, typed, {.causal = true})));
}

TEST_CASE("a sketch refuses what does not fit as it is added") {
  const cf::Sketch sketch(test::context()), other(test::context());
  const cf::Symbol x = sketch.input(Type::float32, {2, 3}), flags = x > 0;
  CHECK_THROWS_WITH(x + cf::transpose(x), "add: shapes do not broadcast: [2, 3] and [3, 2]");
  CHECK_THROWS_WITH(cf::matmul(x, x), ContainsSubstring("inner extents differ"));
  CHECK_THROWS_WITH(x & x, "bit_and: it does not take float; use cast");
  CHECK_THROWS_WITH(cf::sum(x, 2), "sum: no axis 2 at rank 2");
  CHECK_THROWS_WITH(cf::permute(x, {0, -2}), ContainsSubstring("named twice"));
  CHECK_THROWS_WITH(cf::take(x, 0, x), ContainsSubstring("must be integers"));
  CHECK_THROWS_WITH(cf::softmax(flags, 0), ContainsSubstring("floating point"));
  CHECK_THROWS_WITH(cf::conv2d(x, x), ContainsSubstring("must have 4 axes"));
  CHECK_THROWS_WITH(cf::attention(x, x, x, cf::cast<int>(x)), ContainsSubstring("a mask is bool"));
  CHECK_THROWS_WITH(x + other.input(Type::float32, {}), ContainsSubstring("another sketch"));
  CHECK_THROWS_WITH(other.value(x.as<float, 2>()), ContainsSubstring("another sketch"));
  CHECK_THROWS_WITH((x.as<float, 1>()), "as: asked for float of rank 1, but it is float[2, 3]");
  CHECK_THROWS_WITH(sketch.constant(Type::int8, {3}, "ab", 2), ContainsSubstring("got 2"));
  CHECK_THROWS_WITH(sketch.input(Type::float32, {-1}), ContainsSubstring("negative"));
}

TEST_CASE("a sketch's inputs and outputs are bound by number, and statements mix with symbols") {
  const cf::Context& ctx = test::context();
  const cf::Sketch sketch(ctx);
  const cf::Symbol x = sketch.input(Type::float32, {4});
  cf::Tensor<float, 1> total(ctx, {4});
  cf::record(sketch, [&] { total += x.as<float, 1>(); });
  CHECK(sketch.output(sketch.value(total) + sketch.full(Type::float32, {4}, 10)) == 0);

  const cf::Workload work(sketch);
  CHECK(work.input_info(0) == cf::TensorInfo{Type::float32, {4}});
  CHECK_THROWS_WITH(work.run(), "run: input 0 (float[4]) is not bound");
  CHECK_THROWS_WITH(work.bind_input(2, total), "Workload: there is no input 2: it has 2");
  work.bind_input(0, cf::Tensor<float, 1>(ctx, {4}, {1, 2, 3, 4}));
  work.run();
  work.run();
  CHECK(work.output(0).to_vector<float>() == std::vector<float>{12, 14, 16, 18});
  CHECK(work.launches() == 1);
}

TEST_CASE("long concatenations promote, and keep their parts and each other apart") {
  const cf::Sketch sketch(test::context());
  const cf::Symbol x = sketch.input(Type::int32, {2, 1});
  const cf::Symbol half = sketch.full(Type::float32, {2, 1}, 0.5);
  std::vector<cf::Symbol> rising, constant(20, half);
  for (int part = 0; part < 19; ++part) rising.push_back(x + part);
  rising.push_back(half);
  const cf::Symbol first = cf::concat(rising, 1), fixed = cf::concat(constant, -1);
  rising.back() = cf::sum(first, 1, true);
  sketch.output(first);
  sketch.output(cf::concat(rising, 1) + fixed);

  const cf::Workload work(sketch);
  work.bind_input(0, cf::Tensor<std::int32_t, 2>(test::context(), {2, 1}, {0, 100}));
  work.run();
  work.run();
  const auto plain = work.output(0).to_vector<float>(), raised = work.output(1).to_vector<float>();
  for (int row = 0; row < 2; ++row) {
    for (int part = 0; part < 19; ++part) {
      REQUIRE(plain[20 * row + part] == 100 * row + part);
      REQUIRE(raised[20 * row + part] == 100 * row + part + 0.5);
    }
    CHECK(plain[20 * row + 19] == 0.5);
    CHECK(raised[20 * row + 19] == 1900 * row + 172);
  }
}
