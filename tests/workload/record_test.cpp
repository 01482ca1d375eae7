#include <clfuse/clfuse.hpp>

#include <utility>
#include <vector>

#include "support/catch.hpp"
#include "support/context.hpp"

namespace cf = clfuse;
using Catch::Matchers::ContainsSubstring;

namespace {

using Vector = cf::Tensor<float, 1>;
using Matrix = cf::Tensor<float, 2>;
using Floats = std::vector<float>;

Vector vector_of(const Floats& values) { return {test::context(), {values.size()}, values}; }

}  // namespace

TEST_CASE("record launches nothing, and a run fuses its statements") {
  const cf::Context& ctx = test::context();
  Vector x = vector_of({1, 2, 3, 4}), y(ctx, {4});
  const auto before = ctx.stats().launches;
  const auto step = cf::record(ctx, [&] {
    Vector t = x + 1;
    const Vector unused = t + 7;
    const Vector copy = t;
    t = t * copy;
    y = t + 1;
  });
  CHECK(ctx.stats().launches == before);
  CHECK(y.to_vector() == Floats{0, 0, 0, 0});
  step.run();
  CHECK(y.to_vector() == Floats{5, 10, 17, 26});
  CHECK(ctx.stats().launches == before + 1);
  CHECK(step.arena_bytes() == 0);

  x.copy_from({0, 0, 1, 1});
  const cf::Stats warm = ctx.stats();
  step.run({ctx.mark()}).wait();
  CHECK(y.to_vector() == Floats{2, 2, 5, 5});
  CHECK(ctx.stats().allocations == warm.allocations);
  CHECK(ctx.stats().builds == warm.builds);
  CHECK_THAT(step.to_dot(), ContainsSubstring(R"(label="add\nmultiply\nadd\n")"));
}

TEST_CASE("tensors that outlive the recording are state, and those made in it start afresh") {
  const cf::Context& ctx = test::context();
  Vector a = vector_of({1, 2, 3, 4}), b = vector_of({5, 6, 7, 8}), total(ctx, {4}), made;
  const auto step = cf::record(ctx, [&] {
    const Vector held = a;
    a = b;
    b = held;
    total = total + a;
    Vector sum(ctx, {4}, {1, 1, 1, 1});
    sum = sum + held;
    made = std::move(sum);
  });
  step.run();
  step.run();
  CHECK(a.to_vector() == Floats{1, 2, 3, 4});
  CHECK(b.to_vector() == Floats{5, 6, 7, 8});
  CHECK(total.to_vector() == Floats{6, 8, 10, 12});
  CHECK(made.to_vector() == Floats{6, 7, 8, 9});
}

TEST_CASE("a value that is read after its source is overwritten keeps what it had") {
  const cf::Context& ctx = test::context();
  Vector x = vector_of({1, 2, 3, 4}), y(ctx, {4});
  cf::record(ctx, [&] {
    const Vector before = x + 1;
    cf::slice<0>(x, 0, 2) = cf::slice<0>(x, 1, 3);
    y = before + x;
    x.copy_from({9, 9, 9, 9});
    y = y + x;
  }).run();
  CHECK(y.to_vector() == Floats{13, 15, 16, 18});
  CHECK(x.to_vector() == Floats{9, 9, 9, 9});
}

TEST_CASE("a half tensor that vanishes still rounds") {
  const cf::Context& ctx = test::context();
  Vector x = vector_of({2049, 1, 2, 3}), y(ctx, {4});
  cf::record(ctx, [&] {
    cf::Tensor<cf::half, 1> narrow(ctx, {4});
    narrow = x + 0;
    y = narrow;
  }).run();
  CHECK(y.to_vector() == Floats{2048, 1, 2, 3});
}

TEST_CASE("constants are snapshots, and their arithmetic runs once") {
  const cf::Context& ctx = test::context();
  Vector x = vector_of({1, 2, 3, 4}), w = vector_of({1, 1, 1, 2}), y(ctx, {4});
  const auto before = ctx.stats().launches;
  const auto step = cf::record(ctx, [&] { y = x + cf::sum(cf::constant(w)); });
  CHECK(ctx.stats().launches == before);
  w.copy_from({0, 0, 0, 0});
  step.run();
  step.run();
  CHECK(y.to_vector() == Floats{6, 7, 8, 9});
  CHECK(ctx.stats().launches == before + 3);
  CHECK(step.input_count() == 1);
  CHECK_THROWS_WITH(step.bind(w, x), ContainsSubstring("only as a constant"));
  CHECK_THROWS_WITH(step.bind(y, cf::constant(w)),
                    ContainsSubstring("a constant cannot be written"));
}

TEST_CASE("an integer Param must fit where a plain number would have to") {
  cf::Tensor<std::uint8_t, 1> bytes(test::context(), {2}, {1, 200}), other(test::context(), {2});
  cf::Param<int> number(300);
  CHECK_THROWS_WITH(bytes = bytes / number, ContainsSubstring("does not fit in uchar: 300"));
  CHECK_THROWS_WITH(bytes = number, ContainsSubstring("assign: the scalar does not fit"));
  CHECK((bytes + number).to_vector() == std::vector<std::uint8_t>{45, 244});
  const cf::Workload fill = cf::record(test::context(), [&] { other = number; });
  number = -1;
  CHECK_THROWS_WITH(fill.run(), ContainsSubstring("does not fit in uchar: -1"));
  number = 7;
  fill.run();
  CHECK(other.to_vector() == std::vector<std::uint8_t>{7, 7});
}

TEST_CASE("a Param is read at each run, as a scalar and as a slice's offset", "[oclgrind]") {
  const cf::Context& ctx = test::context();
  Vector row = vector_of({1, 2, 3}), last(ctx, {3});
  Matrix cache(ctx, {3, 3});
  cf::Param<int> at(0);
  cf::Param<float> scale(1);
  const auto append = [&] {
    cf::slice<0>(cache, at, at + 1) = row * (scale + 1);
    last = cf::reshape(cf::slice<0>(cache, at - 1, at), 3);
  };
  const auto step = cf::record(ctx, append);
  CHECK_THROWS_WITH(step.run(), ContainsSubstring("outside its axis: start -1"));
  at = 1;
  step.run();
  const auto builds = ctx.stats().builds;
  at = 2;
  scale = 9;
  step.run();
  CHECK(ctx.stats().builds == builds);
  CHECK(step.launches() == 2);
  CHECK(cache.to_vector() == Floats{0, 0, 0, 2, 4, 6, 10, 20, 30});
  CHECK(last.to_vector() == Floats{2, 4, 6});

  at = 1;
  append();
  CHECK(cache.to_vector() == Floats{0, 0, 0, 10, 20, 30, 10, 20, 30});
  at = 3;
  CHECK_THROWS_WITH(append(), ContainsSubstring("outside its axis: start 3"));
  CHECK_THROWS_WITH(cf::slice<0>(row, at, cf::Param<int>() + 1), ContainsSubstring("one Param"));
}

TEST_CASE("each run draws what the statements would") {
  const cf::Context& ctx = test::context();
  cf::Rng recorded(ctx, 7), eager(ctx, 7);
  Vector y(ctx, {4});
  const auto step = cf::record(ctx, [&] { y = cf::uniform(recorded, 4); });
  for (int run = 0; run < 2; ++run) {
    step.run();
    CHECK(y.to_vector() == cf::uniform(eager, 4).to_vector());
  }
  cf::Constant<float, 1> drawn;
  cf::record(ctx, [&] { drawn = cf::constant(cf::uniform(recorded, 4)); });
  CHECK(drawn.to_vector() == cf::uniform(eager, 4).to_vector());
  CHECK(recorded.next_stream() == eager.next_stream());
}

TEST_CASE("bind exchanges tensors, also for ones that overlap or lie in a user's memory") {
  const cf::Context& ctx = test::context();
  Vector x = vector_of({1, 2, 3, 4}), y(ctx, {4}), z(ctx, {4});
  const auto step = cf::record(ctx, [&] { y = cf::flip<0>(x) + 1; });
  step.run();
  step.bind(x, y);
  step.bind(y, x);
  step.run();
  CHECK(x.to_vector() == Floats{3, 4, 5, 6});
  step.bind(x, x);
  step.run();
  CHECK(x.to_vector() == Floats{7, 6, 5, 4});

  Vector whole(ctx, {8});
  step.bind(y, cf::wrap<float>(ctx, whole.opencl_buffer(), {4}, {.byte_strides = {8}}));
  step.run();
  CHECK(whole.to_vector() == Floats{5, 0, 6, 0, 7, 0, 8, 0});

  const auto pair = cf::record(ctx, [&] {
    y = x + 1;
    z = x + 1;
  });
  pair.bind(y, x);
  CHECK_THROWS_WITH(pair.run(), ContainsSubstring("is read after that is written"));
  pair.bind(y, z);
  CHECK_THROWS_WITH(pair.run(), ContainsSubstring("both are written"));
}

TEST_CASE("bind refuses another shape, type or context") {
  const cf::Context& ctx = test::context();
  Vector x(ctx, {4}), y(ctx, {4});
  const auto step = cf::record(ctx, [&] { y = x + 1; });
  const cf::Context other;
  CHECK_THROWS_WITH(step.bind(x, Vector(ctx, {5})),
                    "bind: input 0 (float[4]) is given a tensor of another shape: float[5]");
  CHECK_THROWS_WITH(step.bind(y, cf::Tensor<int, 1>(ctx, {4})), ContainsSubstring("type: int[4]"));
  CHECK_THROWS_WITH(step.bind(x, Vector(other, {4})), ContainsSubstring("another context"));
  CHECK_THROWS_WITH(step.bind(y, std::as_const(x)), ContainsSubstring("const tensor"));
  CHECK_THROWS_WITH(cf::record(other, [&] { y = x + 1; }), ContainsSubstring("another context"));
}

TEST_CASE("what cannot be repeated throws inside record, and loses nothing") {
  const cf::Context& ctx = test::context();
  Vector x = vector_of({1, 2, 3, 4}), y = vector_of({5, 6, 7, 8});
  const auto refuses = [&](const char* message, auto body) {
    CHECK_THROWS_WITH(cf::record(ctx, body), ContainsSubstring(message));
  };
  refuses("to_vector: not possible inside record", [&] { x.to_vector(); });
  refuses("record: not possible inside record", [&] { cf::record(ctx, [] {}); });
  refuses("made before it", [&] { y = cf::eval(x + 1); });
  refuses("taken as a constant", [&] {
    y = cf::constant(x);
    x = y + 1;
  });
  refuses("no value until it runs", [&] {
    y = x + 1;
    cf::constant(y);
  });
  const Vector alias = cf::wrap<float>(ctx, y.opencl_buffer(), {4});
  refuses("no value until it runs", [&] {
    y = x + 1;
    cf::constant(alias);
  });
  refuses("two targets overlap", [&] { cf::tie(y, y) = cf::tuple(x, x); });
  CHECK(y.to_vector() == Floats{5, 6, 7, 8});
  refuses("made before it", [&] { std::swap(x, y); });
  y = x + 1;
  CHECK(y.to_vector() == Floats{6, 7, 8, 9});

  cf::Param<int> at = 1;
  refuses("cannot be set inside record", [&] { at = 2; });
  CHECK(at.get() == 1);
  Vector made;
  refuses("made before it", [&] {
    made = y + 1;
    const Vector old = std::move(y);
    y = old + 1;
  });
  CHECK(made.to_vector() == Floats{0, 0, 0, 0});
}

TEST_CASE("older tensors may move to new places inside record, as when a vector grows") {
  std::vector<Vector> all;
  all.push_back(vector_of({1, 2, 3, 4}));
  const auto step = cf::record(test::context(), [&] {
    for (int count = 0; count < 2; ++count) all.emplace_back(all[0] + 1);
  });
  all[0].copy_from({4, 3, 2, 1});
  step.run();
  CHECK(all[2].to_vector() == Floats{5, 4, 3, 2});
}

TEST_CASE("a tensor whose buffer the user has stays an input or an output when it dies") {
  const cf::Context& ctx = test::context();
  Vector x(ctx, {4}), y(ctx, {4});
  const cl::Buffer in = x.opencl_buffer(), out = y.opencl_buffer();
  const cf::Sketch sketch(ctx);
  cf::record(sketch, [&] { y = x + 1; });
  x = y = Vector();
  const cf::Workload step(sketch);
  step.prepare();
  cf::wrap<float>(ctx, in, {4}).copy_from({1, 2, 3, 4});
  step.run();
  CHECK(cf::wrap<float>(ctx, out, {4}).to_vector() == Floats{2, 3, 4, 5});
}

TEST_CASE("tensors that interleave in a user's buffer may both be written") {
  const cf::Context& ctx = test::context();
  Vector x = vector_of({1, 2, 3, 4}), whole(ctx, {8});
  const auto every_other = [&](int first) {
    return cf::wrap<float>(ctx, whole.opencl_buffer(), {4},
                           {.byte_offset = 4 * first, .byte_strides = {8}});
  };
  Vector even = every_other(0), odd = every_other(1);
  const auto step = cf::record(ctx, [&] {
    even = x;
    odd = x + 1;
  });
  step.run();
  CHECK(whole.to_vector() == Floats{1, 2, 2, 3, 3, 4, 4, 5});
  step.bind(odd, every_other(0));
  CHECK_THROWS_WITH(step.run(), ContainsSubstring("both are written"));
}
