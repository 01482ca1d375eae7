// Small models in ONNX's text form: what the node tests leave out, and bad files.
#include <onnx/defs/parser.h>

#include <clfuse/onnx/model.hpp>

#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/context.hpp"
#include "support/scratch_file.hpp"

namespace cf = clfuse;
using Catch::Matchers::ContainsSubstring;

namespace {

onnx::ModelProto parsed(const std::string& graph, int opset = 17) {
  const std::string text =
      "<ir_version: 8, opset_import: [\"\" : " + std::to_string(opset) + "]> test " + graph;
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, text.c_str());
  INFO(status.ErrorMessage());
  REQUIRE(status.IsOK());
  return model;
}

cf::onnx::Network compiled(const onnx::ModelProto& model, const cf::onnx::Options& options = {}) {
  const test::ScratchFile file;
  return cf::onnx::Model(file.holding(model.SerializeAsString())).compile(test::context(), options);
}

cf::DynamicTensor wavy(const cf::Shape& shape) {
  std::vector<float> values(shape.elements());
  for (std::size_t at = 0; at < values.size(); ++at) values[at] = std::sin(1.7F * at);
  return {test::context(), cf::Type::float32, shape, values.data(), values.size() * sizeof(float)};
}

std::vector<float> result_of(const cf::onnx::Network& network) {
  network.run();
  return network.output("y").to_vector<float>();
}

}  // namespace

TEST_CASE("shapes are computed on the host, from symbolic dimensions") {
  const auto model = parsed(R"((float[N, 2, 3] x) => (float[A, B] y) {
    shape = Shape(x)
    zero = Constant<value_int = 0>()
    axes = Constant<value_ints = [0]>()
    open = Constant<value_ints = [-1]>()
    batch = Gather(shape, zero)
    twice = Add(batch, batch)
    rows = Unsqueeze(twice, axes)
    wanted = Concat<axis = 0>(rows, open)
    flat = Reshape(x, wanted)
    y = Neg(flat) })");
  const auto network = compiled(model, {.dimensions = {{"N", 2}}});
  CHECK(network.output("y").shape() == cf::Shape{4, 3});
  CHECK(network.workload.launches() == 1);
  network.bind("x", wavy({2, 2, 3}));
  CHECK(result_of(network)[7] == -wavy({12}).to_vector<float>()[7]);

  CHECK_THROWS_WITH(network.bind("x", wavy({3, 2, 3})), ContainsSubstring("input 'x'"));
  CHECK_THROWS_WITH(compiled(model), ContainsSubstring("axis 0, 'N', is open"));
  CHECK_THROWS_WITH(compiled(model, {.inputs = {{"x", wavy({1, 5, 3})}}}),
                    ContainsSubstring("input 'x': axis 1 must have extent 2"));
  CHECK_THROWS_WITH(compiled(model, {.dimensions = {{"n", 2}}}),
                    ContainsSubstring("no input has a dimension 'n'"));
}

TEST_CASE("an input that decides a shape becomes a constant") {
  const auto model = parsed("(float[6] x, int64[2] to) => (float[A, B] y) { y = Reshape(x, to) }");
  CHECK_THROWS_WITH(compiled(model), ContainsSubstring("the values of input 'to'"));
  const cf::Tensor<std::int64_t, 1> to(test::context(), {2}, {3, 2});
  const auto network = compiled(model, {.inputs = {{"to", to}}});
  CHECK(network.output("y").shape() == cf::Shape{3, 2});
  CHECK_THROWS_WITH(network.bind("to", to), ContainsSubstring("no variable input 'to'"));
}

TEST_CASE("a norm, an activation and a residual join the kernel of their convolution") {
  const auto model = parsed(R"((float[1, 2, 1, 2] x) => (float[1, 2, 1, 2] y)
    <float[2, 2, 1, 1] w = {1, 2, 3, -4}, float[2] scale = {2, 1}, float[2] shift = {0, 1},
     float[2] mean = {1, 0}, float[2] variance = {4, 1}> {
    a = Conv(x, w)
    b = BatchNormalization<epsilon = 0.0>(a, scale, shift, mean, variance)
    c = Relu(b)
    d = Conv(c, w)
    y = Add(d, x) })");
  const cf::Tensor<float, 4> x(test::context(), {1, 2, 1, 2}, {1, 2, 3, 1});
  const auto network = compiled(model, {.inputs = {{"x", x}}});
  CHECK(network.workload.launches() == 2);
  CHECK_THAT(result_of(network), Catch::Matchers::Approx(std::vector<float>{7, 11, 21, -2}));
}

TEST_CASE("attention that is spelled out is one kernel, and the lowest float masks in half") {
  const auto model = parsed(R"((float[1, 2, 8, 16] x, float[8] hidden) => (float[1, 2, 8, 16] y)
    <float root = {4.0}> {
    lowest = Constant<value_float = -340000000000000000000000000000000000000.0>()
    keys = Transpose<perm = [0, 1, 3, 2]>(x)
    products = MatMul(x, keys)
    scaled = Div(products, root)
    mask = Mul(hidden, lowest)
    scores = Add(scaled, mask)
    weights = Softmax(scores)
    y = MatMul(weights, x) })");
  const auto x = wavy({1, 2, 8, 16});
  const cf::Tensor<float, 1> hidden(test::context(), {8}, {1, 1, 1, 0, 1, 1, 1, 1});
  const auto network = compiled(model, {.inputs = {{"x", x}, {"hidden", hidden}}, .half = true});
  CHECK(network.workload.launches() == 1);
  const std::vector<float> got = result_of(network), values = x.to_vector<float>();
  for (std::size_t at = 0; at < got.size(); ++at)
    REQUIRE_THAT(got[at], Catch::Matchers::WithinAbs(values[at / 128 * 128 + 48 + at % 16], 1e-3));
}

TEST_CASE("a query that sees no key gives in half what it gives in float") {
  const std::string weights =
      GENERATE("weights = Identity(soft)", "lost = IsNaN(soft) weights = Where(lost, zero, soft)");
  const bool is_guarded = weights.starts_with("lost");
  auto model = parsed(R"((float[1, 2, 8, 16] x, bool[8, 1] sees) => (float[1, 2, 8, 16] y)
    <float zero = {0.0}, float lowest = {0.0}> {
    keys = Transpose<perm = [0, 1, 3, 2]>(x)
    products = MatMul(x, keys)
    mask = Where(sees, zero, lowest)
    scores = Add(products, mask)
    soft = Softmax(scores) )" +
                      weights + " y = MatMul(weights, x) }");
  model.mutable_graph()->mutable_initializer(1)->set_float_data(
      0,
      is_guarded ? -std::numeric_limits<float>::infinity() : std::numeric_limits<float>::lowest());
  const auto x = wavy({1, 2, 8, 16});
  const cf::Tensor<bool, 2> sees(test::context(), {8, 1},
                                 {false, true, true, true, true, true, true, true});
  const auto network = compiled(model, {.inputs = {{"x", x}, {"sees", sees}}, .half = true});
  CHECK(network.workload.launches() == 1);

  const std::vector<float> got = result_of(network), values = x.to_vector<float>();
  for (int query = 0; query < 2; ++query) {
    double total = 0, sum = 0;
    for (int key = 0; key < 8; ++key) {
      const double score = std::inner_product(&values[16], &values[32], &values[16 * key], 0.0);
      total += std::exp(query * score);
      sum += std::exp(query * score) * values[16 * key + 1];
    }
    CHECK_THAT(got[16 * query + 1],
               Catch::Matchers::WithinAbs(is_guarded && query == 0 ? 0 : sum / total, 1e-2));
  }
}

TEST_CASE("factors that share a scale overflow in half no sooner than as written") {
  const auto model = parsed(R"((float[2, 2] given) => (float[2] y) <float root = {0.25}> {
    x = Cast<to = 10>(given)
    half_root = Cast<to = 10>(root)
    keys = Transpose(x)
    a = Mul(x, half_root)
    b = Mul(keys, half_root)
    scores = MatMul(a, b)
    moved = Concat<axis = 0>(scores, scores)
    both = ReduceMax<axes = [0], keepdims = 0>(moved)
    y = Cast<to = 1>(both) })");
  const cf::Tensor<float, 2> x(test::context(), {2, 2}, {512, 512, 4, 0});
  CHECK(result_of(compiled(model, {.inputs = {{"given", x}}})) == std::vector<float>{32768, 128});
}

TEST_CASE("patches are embedded by a product, and their tokens keep its layout") {
  const auto model = parsed(R"((float[1, 2, 2, 4] x) => (float[1, 2, 2] y)
    <float[2, 2, 2, 2] w = {1, 2, 3, 4, 5, 6, 7, 8, 0, 1, 0, 0, 0, 0, -1, 0},
     float[2] bias = {100, 0}, int64[3] flat = {0, 0, -1}> {
    embedded = Conv<strides = [2, 2]>(x, w, bias)
    row = Reshape(embedded, flat)
    y = Transpose<perm = [0, 2, 1]>(row) })");
  const cf::Tensor<float, 4> x(test::context(), {1, 2, 2, 4},
                               {1, 2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 5, 0, 0, 0});
  CHECK(result_of(compiled(model, {.inputs = {{"x", x}}})) == std::vector<float>{140, -3, 109, 0});
}

TEST_CASE("SAME padding is never negative, so the first window starts at the first pixel") {
  const std::string mode = GENERATE("SAME_UPPER", "SAME_LOWER");
  const auto model =
      parsed("(float[1, 1, 10] x) => (float[1, 1, 2] y) { y = MaxPool<auto_pad = \"" + mode +
             "\", kernel_shape = [2], strides = [5]>(x) }");
  const cf::Tensor<float, 3> x = cf::reshape(cf::arange<float>(test::context(), 10), 1, 1, 10);
  CHECK(result_of(compiled(model, {.inputs = {{"x", x}}})) == std::vector<float>{1, 6});
}

TEST_CASE("a Concat of hundreds of inputs builds few kernels") {
  std::string parts = "x";
  std::vector<float> expected{1, 2};
  for (int pair = 0; pair < 150; ++pair) {
    parts += ", negated, nothing, x";
    expected.insert(expected.end(), {-1, -2, 1, 2});
  }
  const auto model = parsed(R"((float[2] x) => (float[602] y) <int64[1] zero = {0}> {
    negated = Neg(x)
    nothing = Slice(x, zero, zero)
    y = Concat<axis = 0>()" +
                            parts + ") }");
  const cf::Context fresh({.cache_dir = ""});
  const cf::Tensor<float, 1> x(fresh, {2}, {1, 2});
  const test::ScratchFile file;
  const cf::onnx::Model many(file.holding(model.SerializeAsString()));
  CHECK(result_of(many.compile(fresh, {.inputs = {{"x", x}}})) == expected);
  CHECK(fresh.stats().builds <= 6);
}

TEST_CASE("a shape may come from a long Concat") {
  std::string parts = "one";
  for (int part = 0; part < 20; ++part) parts += ", one";
  const auto model = parsed(R"((float[6] x) => (float[A, B, C] y)
    <int64[1] one = {1}, int64[2] extents = {3, 2}, int64[1] from = {-3}, int64[1] to = {99}> {
    all = Concat<axis = 0>()" +
                            parts + R"(, extents)
    last = Slice(all, from, to)
    y = Reshape(x, last) })");
  CHECK(compiled(model).output("y").shape() == cf::Shape{1, 3, 2});
}

TEST_CASE("Einsum sums each axis as early as it can") {
  // All at once, these would be 2^45 terms.
  const auto model = parsed(R"((float[512, 512] x) => (float[512] y) {
    y = Einsum<equation = "ij,jk,kl,lm->i">(x, x, x, x) })");
  const cf::Tensor<float, 2> x = cf::full(test::context(), 1.0F / 256, 512, 512);
  CHECK(result_of(compiled(model, {.inputs = {{"x", x}}})) == std::vector<float>(512, 16));
}

TEST_CASE("Slice, Gather and Sign at their edges") {
  const auto model = parsed(R"((float[4] x) => (float[3] y)
    <int64[1] far = {-100}, int64[1] axes = {0}, int64[1] back = {-1}, int64[2] run = {-2, 3}> {
    first = Slice(x, far, far, axes, back)
    last = Gather(x, run)
    joined = Concat<axis = 0>(first, last)
    y = Sign(joined) })");
  const cf::Tensor<float, 1> x(test::context(), {4}, {-5, 0, 7, std::nanf("")});
  const std::vector<float> got = result_of(compiled(model, {.inputs = {{"x", x}}}));
  REQUIRE(got.size() == 3);
  CHECK((got[0] == -1 && got[1] == 1 && std::isnan(got[2])));
}

TEST_CASE("a node whose inputs cannot be right is refused before any work") {
  const auto model = parsed(R"((float[2, 2] x) => (float[2, 2] y)
    <int64[2] sizes = {16777216, 16777216}, float[1] real = {4.5}, float[2, 1, 1] deep = {1, 2}> {
    a = Resize<mode = "cubic">(x, x, x, sizes)
    b = Gather(x, sizes)
    c = Reshape(x, real)
    y = Gemm(x, x, deep) })");
  CHECK_THROWS_WITH(compiled(model),
                    ContainsSubstring("'a': its result, float[16777216, 16777216], is larger") &&
                        ContainsSubstring("'b': an index is out of range") &&
                        ContainsSubstring("'c': its input 1 must be integers") &&
                        ContainsSubstring("'y': its third input, [2, 1, 1], does not broadcast"));
}

TEST_CASE("one message lists every unsupported operator and attribute") {
  auto model = parsed(R"((float[2, 2] x) => (float[2, 2] y) {
    a = Det(x)
    b = Relu<slope = 2, tilt = 3>(a)
    c = Gelu(b)
    d = ReduceSum<axes = [0]>(x)
    e = Pad<mode = "mirror">(x, pads)
    pads = Constant<value_ints = [1, 1, 1, 1]>()
    y = Add(c, d) })");
  model.mutable_graph()->mutable_node(0)->set_name("first\x1b[0m");
  CHECK_THROWS_WITH(compiled(model),
                    ContainsSubstring("Det 'first?[0m': the operator is not supported") &&
                        ContainsSubstring("gives 'b': these attributes are not supported: "
                                          "'slope', 'tilt'") &&
                        ContainsSubstring("gives 'c': it is supported from opset 20") &&
                        ContainsSubstring("gives 'd': in opset 17, 'axes' is an input") &&
                        ContainsSubstring("gives 'e': mode = 'mirror' is not supported"));
}

TEST_CASE("a broken graph or file is refused by name") {
  const std::string ends = "(float[2] x) => (float[2] y) ";
  CHECK_THROWS_WITH(compiled(parsed(ends + "{ a = Add(x, y) y = Neg(a) }")),
                    ContainsSubstring("a cycle through Add that gives 'a'"));
  CHECK_THROWS_WITH(compiled(parsed(ends + "{ y = Add(x, z) }")),
                    ContainsSubstring("nothing gives 'z'"));
  CHECK_THROWS_WITH(compiled(parsed(ends + "{ y = Neg(x) y = Abs(x) }")),
                    ContainsSubstring("'y' is defined twice"));
  CHECK_THROWS_WITH(compiled(parsed(ends + "{ y = Neg(x) }", 22)),
                    ContainsSubstring("opset is 22"));
  CHECK_THROWS_WITH(compiled(parsed(ends + "<float[1000000000000] w = {1}> { y = Add(x, w) }")),
                    ContainsSubstring("initializer 'w': float[1000000000000] needs"));

  const std::string whole = parsed(ends + "{ y = Neg(x) }").SerializeAsString();
  const test::ScratchFile file;
  for (std::size_t length = 0; length < whole.size(); ++length) {
    CHECK_THROWS_WITH(cf::onnx::Model(file.holding(whole.substr(0, length))),
                      ContainsSubstring(file.path + ": it is truncated"));
  }
}

TEST_CASE("external data is read from the model's folder, and from nowhere else") {
  const test::ScratchFile outside;
  const float values[] = {1, 2, 3};
  outside.holding({reinterpret_cast<const char*>(values), sizeof values});
  const std::filesystem::path folder = outside.folder / "model";
  std::filesystem::create_directory(folder);
  std::filesystem::copy(outside.path, folder / "data");
  std::filesystem::create_symlink(outside.path, folder / "link");

  const auto load = [&](const std::string& location, const std::string& offset = "4") {
    auto model = parsed("(float[1] x) => (float[2] y) <float[2] w = {0, 0}> { y = Neg(w) }");
    onnx::TensorProto& w = *model.mutable_graph()->mutable_initializer(0);
    w.clear_float_data();
    w.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair{"location", location}, {"offset", offset}}) {
      auto& entry = *w.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    std::ofstream(folder / "model.onnx", std::ios::binary) << model.SerializeAsString();
    return cf::onnx::Model(folder / "model.onnx")
        .compile(test::context(), {.inputs = {{"x", wavy({1})}}});
  };
  CHECK(result_of(load("data")) == std::vector<float>{-2, -3});
  CHECK_THROWS_WITH(load("data", "8"), ContainsSubstring("needs 8 bytes, but its data has 4"));
  CHECK_THROWS_WITH(load("data", "-1"), ContainsSubstring("not a count"));
  CHECK_THROWS_WITH(load("absent"), ContainsSubstring("cannot read its external data 'absent'"));
  for (const std::string& location : {std::string("../file"), outside.path, std::string("link")})
    CHECK_THROWS_WITH(load(location), ContainsSubstring("'w': its external data lies outside"));
}

TEST_CASE("the manual has a row for each operator") {
  const std::string manual = test::contents_of(ONNX_DOC);
  for (const auto& [name, oldest, attributes] : cf::onnx::operators()) {
    const std::string row = cf::detail::join({"| ", name, " | ", oldest, " | ", attributes, " |"});
    INFO(row);
    CHECK(manual.find(row) != std::string::npos);
  }
}
