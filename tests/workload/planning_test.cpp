// What a workload makes of a program: its launches, its arena, and its file.
#include <clfuse/clfuse.hpp>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/context.hpp"
#include "support/scratch_file.hpp"
#include "workload/sealed.hpp"

namespace cf = clfuse;
namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;
using cf::Type;

namespace {

using Vector = cf::Tensor<float, 1>;
using Floats = std::vector<float>;

/// Small integers, whose sums are exact in any order.
template <int Rank>
cf::Tensor<float, Rank> integers(const cf::Extents<Rank>& shape) {
  static std::mt19937 random(1);
  Floats values(static_cast<std::size_t>(shape.elements()));
  for (float& value : values) value = static_cast<float>(random() % 7) - 3;
  return {test::context(), shape, values};
}

/// How many statements a sketch comes to, those for constants aside. Builds nothing.
int statements_of(const cf::Sketch& sketch) {
  cf::detail::List<std::shared_ptr<cf::detail::Storage>> tensors;
  int count = 0;
  for (const auto& statement : sketch.draft().script(tensors).statements)
    count += statement.once ? 0 : 1;
  return count;
}

cf::Symbol weights(const cf::Sketch& sketch, const cf::Shape& shape) {
  return sketch.constant(cf::DynamicTensor(sketch.context(), Type::float32, shape));
}

/// Has a constant, a Param and one intermediate. It is what format_1.clfuse holds.
cf::Workload sample(Vector& x, Vector& y, const cf::Param<float>& scale,
                    const cf::WorkloadOptions& options = {}) {
  const cf::Context& ctx = x.context();
  return cf::record(
      ctx,
      [&] {
        const Vector sums = cf::cumsum<0>(x + Vector(ctx, {4}, {1, 0, 0, 1}));
        y = cf::flip<0>(sums) * scale;
      },
      options);
}

void check_sample(const cf::Workload& work) {
  work.bind_input(0, Vector(work.context(), {4}, {1, 2, 3, 4}));
  work.param<float>(0) = 2;
  work.run();
  CHECK(work.output(0).to_vector<float>() == Floats{24, 14, 8, 4});
}

}  // namespace

TEST_CASE("products of one input run as one") {
  const cf::Context& ctx = test::context();
  const auto x = integers<2>({8, 16});
  const auto wq = cf::constant(integers<2>({16, 8})), wk = cf::constant(integers<2>({16, 12}));
  const auto bq = cf::constant(integers<1>({8})), bk = cf::constant(integers<1>({12}));
  cf::Tensor<float, 2> recorded, eager;
  const auto body = [&](cf::Tensor<float, 2>& y) {
    const cf::Tensor q = cf::relu(cf::matmul(x, wq) + bq), k = cf::relu(cf::matmul(x, wk) + bk);
    y = cf::concat<1>(k, q);
  };
  const auto work = cf::record(ctx, [&] { body(recorded); });
  work.run();
  body(eager);
  CHECK(recorded.to_vector() == eager.to_vector());
  CHECK(work.launches() == 2);
}

TEST_CASE("a convolution takes its norm, residual and activation with it") {
  const cf::Context& ctx = test::context();
  const auto x = integers<4>({1, 5, 5, 8});
  const auto mix = cf::constant(integers<4>({8, 1, 1, 8})),
             each = cf::constant(integers<4>({8, 3, 3, 1}));
  const auto scale = cf::constant(integers<1>({8}));
  cf::Tensor<float, 4> recorded, eager;
  const auto body = [&](cf::Tensor<float, 4>& y) {
    cf::Tensor h = cf::conv2d(x, mix);
    h = cf::relu(h * (scale + 1));
    y = cf::relu(cf::conv2d(h, each, {.padding = 1, .groups = 8}) + h);
  };
  const auto work = cf::record(ctx, [&] { body(recorded); });
  work.run();
  body(eager);
  CHECK(recorded.to_vector() == eager.to_vector());
  CHECK(work.launches() == 2);
}

TEST_CASE("a step that the planner adds runs once if it needs only constants") {
  const auto x = integers<2>({3, 4});
  const auto tangled = cf::reshape(cf::transpose(cf::constant(integers<2>({2, 6}))), 4, 3);
  const auto sum = x + cf::reshape(cf::flip<0>(cf::transpose(cf::reshape(tangled, 3, 4))), 3, 4);
  REQUIRE_THAT(cf::explain(sum), ContainsSubstring("step 2"));
  cf::Tensor<float, 2> y;
  const auto work = cf::record(x.context(), [&] { y = sum; });
  work.run();
  CHECK(work.launches() == 1);
  CHECK(y.to_vector() == sum.to_vector());
}

TEST_CASE("a transformer's layer is seven statements") {
  const cf::Sketch sketch(test::context());
  const auto linear = [&](const cf::Symbol& x, int outputs) {
    return cf::matmul(x, weights(sketch, {x.shape()[-1], outputs})) + weights(sketch, {outputs});
  };
  const auto heads = [&](const cf::Symbol& x) {
    return cf::permute(cf::reshape(linear(x, 32), 1, 8, 2, 16), {0, 2, 1, 3});
  };
  cf::Symbol x = sketch.input(Type::float32, {1, 8, 32});
  const cf::Symbol scores = cf::matmul(heads(x) * 0.25, cf::transpose(heads(x)));
  const cf::Symbol mixed = cf::permute(cf::matmul(cf::softmax(scores, -1), heads(x)), {0, 2, 1, 3});
  x = cf::layer_norm(x + linear(cf::reshape(mixed, 1, 8, 32), 32), 1, 0);
  sketch.output(cf::layer_norm(x + linear(cf::gelu(linear(x, 64)), 32), 1, 0));
  CHECK(statements_of(sketch) == 7);
}

TEST_CASE("the values of `attention` are computed with its queries and keys") {
  const cf::Sketch sketch(test::context());
  const cf::Symbol x = sketch.input(Type::float32, {1, 8, 32});
  const auto heads = [&] {
    const cf::Symbol all = cf::matmul(x, weights(sketch, {32, 32}));
    return cf::permute(cf::reshape(all, 1, 8, 2, 16), {0, 2, 1, 3});
  };
  sketch.output(cf::attention(heads(), heads(), heads()));
  CHECK(statements_of(sketch) == 2);
}

TEST_CASE("a large resize is one statement") {
  const cf::Sketch blended(test::context()), copied(test::context());
  blended.output(cf::resize(blended.input(Type::float32, {32, 64, 64, 128}), 128, 128));
  copied.output(cf::resize(copied.input(Type::float32, {32, 64, 64, 128}), 128, 128,
                           {.mode = cf::Interpolation::nearest}));
  CHECK(statements_of(blended) == 1);
  CHECK(statements_of(copied) == 1);
}

TEST_CASE("updates of one shape share a statement, and long programs are divided") {
  const cf::Sketch adam(test::context()), chain(test::context());
  const auto input = [&] { return adam.input(Type::float32, {64}); };
  const cf::Symbol gradient = input(), mean = input() * 0.9 + gradient * 0.1,
                   square = input() * 0.99 + gradient * gradient * 0.01;
  for (const cf::Symbol& value : {mean, square, input() - mean / cf::sqrt(square)})
    adam.output(value);
  CHECK(statements_of(adam) == 1);

  cf::Symbol x = chain.input(Type::float32, {64});
  for (int at = 0; at < 5000; ++at) x = cf::sin(x) + x;
  chain.output(x);
  CHECK(statements_of(chain) >= 10'000 / 256);
  CHECK(statements_of(chain) <= 10'000 / 64);
}

TEST_CASE("intermediates that live together never share a place, and little is wasted") {
  std::mt19937 random(1);
  constexpr int statements = 300;
  cf::detail::List<cf::Auxiliary> items;
  std::vector<std::int64_t> live(statements);
  for (int first = 0; first < statements; ++first) {
    const int last =
        std::min<int>(first + 1 + random() % (first % 10 == 0 ? 80 : 3), statements - 1);
    items.add({static_cast<std::int64_t>(1 + random() % 16) * 256, 256, first, last});
    for (int at = first; at <= last; ++at) live[static_cast<std::size_t>(at)] += items.back().bytes;
  }
  const std::int64_t piece_bytes = GENERATE(1 << 30, 1 << 14);
  const std::int64_t bytes = cf::detail::ArenaLayout(items, statements, piece_bytes).bytes();
  int clashes = 0;
  for (const cf::Auxiliary& a : items) {
    clashes += a.offset / piece_bytes != (a.offset + a.bytes - 1) / piece_bytes ? 1 : 0;
    for (const cf::Auxiliary* b = &a + 1; b != items.end() && b->first <= a.last; ++b)
      clashes += a.offset < b->offset + b->bytes && b->offset < a.offset + a.bytes ? 1 : 0;
  }
  CHECK(clashes == 0);
  CHECK(bytes <= *std::max_element(live.begin(), live.end()) * 6 / 5);
}

TEST_CASE("workloads share a user's arena, and a clone runs on another queue", "[oclgrind]") {
  const cf::Context& ctx = test::context();
  Vector x(ctx, {4}), y(ctx, {4});
  const cf::Param<float> scale;
  const cf::Workload work = sample(x, y, scale, {.allocate = false});
  REQUIRE(work.auxiliary().size() == 1);
  CHECK(work.auxiliary()[0].bytes == work.arena_bytes());
  CHECK_THROWS_WITH(work.run(), ContainsSubstring("no arena"));
  CHECK_THROWS_WITH(work.set_arena(x), ContainsSubstring("float[4] is too small"));

  const cf::DynamicTensor arena(ctx, Type::uint8, {work.arena_bytes()});
  work.set_arena(arena);
  check_sample(work);
  const cf::Workload other = work.clone({.allocate = false});
  other.set_arena(arena);
  other.bind(y, x);
  cf::Queue(ctx).run([&] { other.run(); });
  CHECK(x.to_vector() == Floats{24, 14, 8, 4});
}

TEST_CASE("a clone allocates the outputs that its model lacks") {
  const cf::Sketch sketch(test::context());
  sketch.output(sketch.input(Type::float32, {4}) + 1);
  const cf::Workload copy = cf::Workload(sketch, {.allocate = false}).clone();
  copy.bind_input(0, Vector(test::context(), {4}, {1, 2, 3, 4}));
  copy.run();
  CHECK(copy.output(0).to_vector<float>() == Floats{2, 3, 4, 5});
}

TEST_CASE("a saved workload loads with no build, and a bad file is refused by name") {
  const test::ScratchFile file;
  const std::string& path = file.path;
  Vector x(test::context(), {4}), y(test::context(), {4});
  const cf::Workload work = sample(x, y, cf::Param<float>());
  work.save(path);
  const cf::Context fresh({.cache_dir = ""});
  check_sample(cf::Workload::load(fresh, path));
  CHECK(fresh.stats().builds == 0);

  work.save(path, {.binaries = false});
  const std::string good = test::contents_of(path);
  const auto refuses = [&](const std::string& bytes, const std::string& message) {
    CHECK_THROWS_WITH(cf::Workload::load(fresh, file.holding(bytes)),
                      ContainsSubstring(path + ": " + message));
  };
  const auto changed = [&](std::size_t at) { return std::string(good).replace(at, 1, "\x7f"); };
  refuses(good.substr(0, good.size() - 8), "it is truncated");
  refuses(good.substr(0, 5), "it is truncated");
  refuses(good + "\n", "it is damaged");
  refuses(changed(good.size() / 2), "it is damaged");
  refuses(changed(8), "it is of a newer version");
  refuses(changed(0), "it is not a saved workload");
  CHECK_THROWS_WITH(work.save(file.folder / "none" / "file"), ContainsSubstring("cannot write it"));
  CHECK_THROWS_WITH(cf::Workload::load(fresh, file.folder),
                    ContainsSubstring("not a regular file"));
}

TEST_CASE("a file of the first format, from another device, still runs") {
  check_sample(
      cf::Workload::load(test::context(), fs::path(__FILE__).replace_filename("format_1.clfuse")));
}

TEST_CASE("every form of node passes the check that a load makes") {
  const cf::Context& ctx = test::context();
  const cf::Sketch sketch(ctx);
  const cf::Symbol x = sketch.input(Type::float32, {2, 8, 8, 4}),
                   empty = sketch.input(Type::float32, {0, 4}),
                   number = sketch.input(Type::float32, {}),
                   indices = sketch.input(Type::int8, {3});
  const auto layer = [&](int outputs) { return cf::matmul(x, weights(sketch, {4, outputs})) + 1; };
  const cf::Param<int> at;
  cf::Rng rng(ctx, 1);
  Vector state(ctx, {4});
  cf::record(sketch,
             [&] { cf::slice<0>(cf::flip<0>(state), at, at + 2) = cf::uniform(rng, 2) + at; });
  for (const cf::Symbol& value :
       {cf::conv_transpose2d(x, weights(sketch, {3, 3, 3, 4}), {.stride = 2, .padding = 4}),
        cf::conv2d(x, weights(sketch, {4, 3, 3, 1}), {.stride = 2, .dilation = 2, .groups = 4}),
        cf::resize(x, 5, 11, {.mode = cf::Interpolation::bilinear}),
        cf::avg_pool2d(x, {.window = 3, .stride = 2, .padding = 1, .ceil_mode = true}),
        cf::attention(x, x, x, {.causal = true, .key_length = at + 1}),
        cf::concat({layer(3), layer(5)}, -1), cf::concat({empty, empty}, 0), cf::roll(x, 1, 3),
        cf::slice(x, 1, 7, 0, -3), cf::slice(x, 1, 8, 9), cf::flip(empty, 0), cf::sum(number),
        cf::cumsum(empty, 0), cf::topk(x, 1, 0).indices, cf::topk(x, 1, 8).values,
        cf::broadcast_to(number, 3, 0), cf::scatter_add(x, 1, indices, number),
        cf::take(x, 1, indices), number})
    sketch.output(value);
  cf::detail::List<std::shared_ptr<cf::detail::Storage>> tensors;
  for (const auto& statement : sketch.draft().script(tensors).statements)
    CHECK(cf::detail::Soundness::holds_for(statement));
}

TEST_CASE("a file whose checksum is right is still refused if a statement in it is malformed") {
  const test::ScratchFile file;
  const std::string seed =
      fs::path(__FILE__).replace_filename("../fuzz/seeds/saved_workload/every_node.clfuse");
  CHECK(cf::detail::SavedWorkload::read(test::context(), seed).script.statements.size() == 12);
  const auto refuses = [&](std::size_t word, char value) {
    std::string bytes = test::contents_of(seed);
    bytes[8 * word] = value;
    CHECK_THROWS_WITH(cf::Workload::load(test::context(), file.holding(test::sealed(bytes))),
                      file.path + ": it is damaged: a statement is malformed");
  };
  refuses(458, 13);  // A reduction along no axis.
  refuses(557, 0);   // A product whose summed axis still varies.
  refuses(931, 0);   // A pad that is filled from a tensor of another shape.
  refuses(825, 5);   // A slice that leaves its axis.
}
