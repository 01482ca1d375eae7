// Users' own kernels, images, profiles, and what only Arm's driver has.
#include <clfuse/clfuse.hpp>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "runtime/fixtures.hpp"
#include "support/context.hpp"

namespace runtime_test {
namespace {

using test::context;
using Form = cf::ArgumentForm;
using Floats = std::vector<float>;

Floats rising(std::size_t count) {
  const Ints values = counting(count);
  return {values.begin(), values.end()};
}

constexpr std::string_view scale_source = R"(
  kernel void scale(global float* x, float factor) { x[get_global_id(0)] *= factor; }
  kernel void group_size(global int* size) { if (get_global_id(0) == 0) *size = get_local_size(0); }
  kernel void first(global float* x, global const float* optional) { *x = optional ? *optional : -1; }
  __attribute__((reqd_work_group_size(3, 1, 1))) kernel void in_threes() {}
  kernel void reverse(global float* x, local float* row) {
    row[get_local_id(0)] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = row[get_local_size(0) - 1 - get_local_id(0)] + BIAS;
  })";

cf::Kernel kernel_named(const char* name, const cf::Context& ctx = context()) {
  return {ctx, scale_source, name, "-DBIAS=100"};
}

TEST_CASE("a user's kernel runs in order with expressions", "[oclgrind]") {
  cf::Tensor<float, 1> x(context(), {4}, rising(4));
  const cf::Kernel scale = kernel_named("scale");
  const std::size_t builds = context().stats().builds;
  const cf::Kernel reverse = kernel_named("reverse");
  CHECK(context().stats().builds == builds);
  scale({.global = {4}}, cf::writes(x), 2.0F);
  x = -x;
  reverse({.global = {4}, .local = {2}}, cf::writes(x), cl::Local(2 * sizeof(float)));
  scale({.global = {0}}, cf::writes(x), 0.0F);
  CHECK(x.to_vector() == Floats{96, 98, 92, 94});
}

TEST_CASE("a parameter may take a tensor and a null pointer in turn") {
  cf::Tensor<float, 1> x(context(), {1});
  const cf::Tensor<float, 1> bias(context(), {1}, {5});
  const cf::Kernel first = kernel_named("first");
  for (int round = 0; round < 2; ++round) {
    first({.global = {1}}, cf::writes(x), cf::reads(bias));
    CHECK(x.item() == 5);
    first({.global = {1}}, cf::writes(x), nullptr);
    CHECK(x.item() == -1);
  }
}

TEST_CASE("a wrong launch of a user's kernel says what is wrong") {
  cf::Tensor<float, 1> x(context(), {4}, rising(4)), foreign(cf::Context(), {4});
  auto spaced = cf::wrap<float>(context(), x.opencl_buffer(), {2}, {.byte_strides = {8}});
  auto moved = cf::wrap<float>(context(), x.opencl_buffer(), {2}, {.byte_offset = 4});
  const cf::Kernel scale = kernel_named("scale");
  const auto refuses = [&](const char* cause, const cf::KernelRange& range,
                           const auto&... arguments) {
    CHECK_THROWS_WITH(scale(range, arguments...), ContainsSubstring(cause));
  };
  refuses("number of arguments", {{4}}, cf::writes(x));
  refuses("parameter 1", {{4}}, cf::writes(x), 2.0);
  refuses("must divide", {{4}, {3}}, cf::writes(x), 2.0F);
  refuses("one to three axes", {}, cf::writes(x), 2.0F);
  refuses("negative", {{-4}}, cf::writes(x), 2.0F);
  refuses("semicolon", {.global = {4}, .config_id = "a;b"}, cf::writes(x), 2.0F);
  refuses("another context", {{4}}, cf::writes(foreign), 2.0F);
  refuses("strides", {{2}}, cf::writes(spaced), 2.0F);
  refuses("offset", {{2}}, cf::writes(moved), 2.0F);
  refuses("as a scalar", {{4}}, cf::writes(x, Form::scalar), 2.0F);
  refuses("read-only", {{4}}, cf::writes(x, Form::image_export_to_cl_image2d), 2.0F);
  refuses("multiple of 4", {{4}}, cf::reads(moved, Form::image_export_to_cl_image2d), 2.0F);
  refuses("start inside", {{4}}, cf::reads(x, Form::vector, {.start = {4}}), 2.0F);
  refuses("local memory", {{4}}, cf::writes(x), cl::Local(SIZE_MAX));
  CHECK_THROWS_WITH(kernel_named("in_threes")({{4}}), ContainsSubstring("local [3, 1, 1]"));
  CHECK(x.to_vector() == rising(4));
  CHECK_THROWS_WITH(kernel_named("missing"), ContainsSubstring("no kernel named missing"));
}

TEST_CASE("a program that includes a file follows its changes") {
  const ScratchFolder folder;
  for (const char* name : {"first", "second"}) {
    write_file(folder.path() / "name.h", std::string("#define NAME ") + name);
    CHECK_NOTHROW(cf::Kernel(cf::Context({.cache_dir = folder.path()}),
                             "# include \"name.h\"\nkernel void NAME(global int* x) {}", name,
                             "-I " + folder.path().string()));
  }
}

// Each kernel notes its numbers, and then the element that its pointer or image leads to.
constexpr std::string_view forms_source = R"(
#define POINTER global uchar* data
#define IMAGE read_only image2d_t image
#define AT(offset) *(global float*)(data + offset)
#define PIXEL read_imagef(image, (int2)(1, 5)).z
#define NOTE(...) { int all[] = {__VA_ARGS__}; for (int i = 0; i < sizeof all / 4; ++i) out[i] = all[i]; }
#define FORM(name, ...) kernel void name(global int* out, __VA_ARGS__)
#define U(name) uint name
  FORM(form1, POINTER, U(a), U(b), U(o)) NOTE(a, b, o, AT(o))
  FORM(form2, POINTER, U(a), U(b), U(c), U(d), U(o)) NOTE(a, b, c, d, o)
  FORM(form3, POINTER, U(a), U(b), U(c), U(d), U(o), U(e)) NOTE(a, b, c, d, o, e)
  FORM(form4, IMAGE) NOTE(get_image_width(image), get_image_height(image), PIXEL)
  FORM(form5, POINTER, U(a), U(b), U(c), U(d), U(o), U(e)) NOTE(a, b, c, d, o, e)
  FORM(form6, IMAGE, U(a)) NOTE(a, PIXEL)
  FORM(form7, POINTER, U(a), U(b), U(c), U(d), U(e), U(f), U(o)) NOTE(a, b, c, d, e, f, o)
  FORM(form8, POINTER, U(a), U(b), U(c), U(d), U(e), U(f), U(g), U(h), U(o)) NOTE(a, b, c, d, e, f, g, h, o)
  FORM(form9, POINTER, U(a), U(b), U(c), U(d), U(e), U(f), U(g), U(o)) NOTE(a, b, c, d, e, f, g, o)
  FORM(form10, IMAGE, POINTER, U(a), U(b), U(c), U(d), U(e), U(f), U(g), U(o)) NOTE(a, b, c, d, e, f, g, o, AT(o), PIXEL)
  FORM(form11, POINTER, int a, int b) NOTE(a, b, AT(0))
)";

TEST_CASE("each of Arm's forms passes its parameters") {
  cf::Tensor<float, 1> memory(context(), {1024}, rising(1024));
  // In a buffer with 8 elements before it and rows of 12. `padded` also has a spare row in each
  // plane.
  const auto even =
      cf::wrap<float>(context(), memory.opencl_buffer(), {5, 3, 2, 8}, {32, {288, 96, 48, 4}});
  const auto padded =
      cf::wrap<float>(context(), memory.opencl_buffer(), {5, 3, 2, 8}, {32, {432, 144, 48, 4}});
  const cf::Tensor<float, 4> dense(context(), {1, 3, 2, 256}, rising(1536));
  const auto passes = [&](Form form, const cf::Tensor<float, 4>& tensor, const Ints& expected) {
    cf::Tensor<int, 1> out(context(), {expected.size()});
    const cf::Kernel kernel(context(), forms_source,
                            "form" + std::to_string(static_cast<int>(form)));
    kernel({{1}}, cf::writes(out), cf::reads(tensor, form, {.steps = {4, 2}, .start = {1, 1}}));
    CHECK(out.to_vector() == expected);
  };
  passes(Form::vector, padded, {4, 16, 84, 22});
  passes(Form::image, padded, {4, 16, 48, 96, 84});
  passes(Form::image_reinterpret_as_3d, padded, {4, 16, 48, 96, 84, 1});
  passes(Form::image_3d, padded, {4, 16, 48, 96, 84, 144});
  passes(Form::tensor_3d, padded, {4, 16, 48, 96, 144, 144, 84});
  passes(Form::tensor_4d, padded, {4, 16, 48, 96, 144, 144, 432, 432, 84});
  passes(Form::tensor_4d_t_buffer, padded, {48, 144, 432, 8, 2, 3, 5, 32});
  passes(Form::tensor_special_0, dense, {6, 1024, 1});
  if (context().device().max_image_width == 0) return;
  passes(Form::image_export_to_cl_image2d, dense, {64, 6, 1287});
  passes(Form::image_3d_export_to_cl_image2d, even, {96, 75});
  passes(Form::tensor_4d_t_image, even, {48, 96, 288, 8, 2, 3, 5, 32, 9, 75});
  memory = -memory;
  passes(Form::image_3d_export_to_cl_image2d, even, {96, -75});

  constexpr auto layout = cf::argument_layout<decltype(memory * 2)>;
  STATIC_REQUIRE(layout[0].form() == Form::pointer);
  STATIC_REQUIRE(layout[2].form() == Form::scalar);
}

TEST_CASE("a user's kernel is tuned on copies, under Arm's name for it") {
  const ScratchFolder folder;
  int candidates = 0;
  const cf::Context ctx({.cache_dir = "",
                         .tune = cf::Tune::rapid,
                         .tune_progress = [&](const cf::TuneProgress& progress) {
                           if (progress.done) candidates += progress.candidates;
                         }});
  cf::Tensor<float, 1> x(ctx, {12}, Floats(12, 1));
  const cf::Kernel scale = kernel_named("scale", ctx);
  scale({.global = {12}}, cf::writes(x), 2.0F);
  CHECK(candidates == 0);
  CHECK_THROWS_WITH(scale({.global = {12}, .config_id = "scale"}, cf::writes(x)),
                    ContainsSubstring("number of arguments"));
  candidates = 0;
  for (int run = 0; run < 2; ++run)
    scale({.global = {12}, .config_id = "scale"}, cf::writes(x), 2.0F);
  CHECK(candidates == 2);  // The driver's choice and 2: 1 is skipped, and 8 does not divide 12.
  CHECK(x.to_vector() == Floats(12, 8));

  const std::string suffix = cf::detail::join(
      {"_", cf::detail::arm_target(ctx.device().name), "_MP", ctx.device().compute_units});
  const fs::path file = folder.path() / "acl.csv";
  write_file(file, "fits" + suffix + ";3;1;1\nunfit" + suffix + ";5;1;1\n");
  cf::load_tuning(ctx, file);
  const auto group_size = [&](const char* id) {
    cf::Tensor<int, 1> size(ctx, {1});
    kernel_named("group_size", ctx)({.global = {12}, .config_id = id}, cf::writes(size));
    return size.item();
  };
  CHECK(group_size("fits") == 3);
  CHECK(group_size("unfit") == group_size(""));
  CHECK(candidates == 2);
  cf::save_tuning(ctx, file);
  CHECK_THAT(read_file(file), ContainsSubstring("\nscale" + suffix + ";"));
}

TEST_CASE("generated kernels read an input as an image", "[kernels][oclgrind]") {
  const cf::Context ctx({.matrix_units = cf::MatrixUnits::none, .images = cf::Images::always});
  if (ctx.device().max_image_width == 0) return;
  cf::Tensor<float, 2> weights(ctx, {16, 80}, rising(1280));
  const auto product = cf::matmul(cf::eye(ctx, 16), weights);
  CHECK_THAT(cf::explain(product), ContainsSubstring("IMAGE_SLOT"));
  CHECK(product.to_vector() == rising(1280));
  weights.copy_from(Floats(1280, 3));
  CHECK(product.to_vector() == Floats(1280, 3));
  if (ctx.device().image_pitch_alignment == 0) {
    // Only a kernel that really reads the copy misses a write that clfuse knows nothing of.
    const cl::Buffer unseen(storage_of(weights)->buffer(), true);
    REQUIRE(ctx.opencl_queue().enqueueFillBuffer(unseen, 0, 0, 1280 * sizeof(float)) == CL_SUCCESS);
    CHECK(product.to_vector() == Floats(1280, 3));
  }

  std::vector<std::int8_t> bytes(4099);
  std::iota(bytes.begin(), bytes.end(), 0);
  const cf::Tensor<std::int8_t, 1> x(ctx, {bytes.size()}, bytes);
  CHECK_THAT(cf::explain(cf::cast<int>(x)), ContainsSubstring("IMAGE_SLOT"));
  CHECK(cf::cast<int>(x).to_vector() == Ints(bytes.begin(), bytes.end()));
}

TEST_CASE("a profile has each kernel's time, bytes and operations") {
  cf::Tensor<float, 1> x(context(), {1000});
  const cf::Kernel scale = kernel_named("scale");
  cf::Profile profile(context());
  CHECK_THROWS_WITH(cf::Profile(context()), ContainsSubstring("already"));
  x.copy_from(Floats(1000, 1));
  x = -x;
  cf::Queue(context()).run([&] { scale({.global = {1000}, .flops = 7}, cf::writes(x), 3.0F); });
  x = -x;
  profile.stop();
  x = -x;
  CHECK(x.to_vector() == Floats(1000, -3));

  const auto kernels = profile.kernels();
  REQUIRE(kernels.size() == 2);
  CHECK(kernels[0].seconds >= kernels[1].seconds);
  CHECK(kernels[0].seconds > 0);
  for (const auto& [name, launches, seconds, bytes, flops] : kernels) {
    const std::string counts = cf::detail::join({name, " ", launches, " ", bytes, " ", flops});
    CHECK((counts == "map float[1000] 2 16000 2000" || counts == "scale 1 4000 7"));
    CHECK_THAT(profile.table(), ContainsSubstring("  " + name + "\n"));
  }
  const ScratchFolder folder;
  profile.save_trace(folder.path() / "trace.json");
  const auto trace = nlohmann::json::parse(read_file(folder.path() / "trace.json"));
  std::string events;
  std::map<int, long> ends;  // Perfetto wants no overlap on a track.
  for (const nlohmann::json& event : trace.at("traceEvents")) {
    const int track = event.value("tid", 0);
    events += cf::detail::join({event.value("ph", ""), track, " ", event.value("name", ""), "; "});
    if (event.at("ph") != "X") continue;
    const long start = std::lround(1e3 * event.at("ts").get<double>());
    CHECK(start >= ends[track]);
    ends[track] = start + std::lround(1e3 * event.at("dur").get<double>());
  }
  CHECK(events ==
        "M0 process_name; M1 thread_name; X1 map float[1000]; M2 thread_name; X2 scale; "
        "X1 map float[1000]; ");
}

TEST_CASE("Arm's import is refused by name on other devices") {
  if (cf::detail::has_extension(context().opencl_device()(), "cl_arm_import_memory")) return;
  int descriptor = 0;
  CHECK_THROWS_WITH(
      cf::import_arm_memory(context().opencl_context(), cf::ArmMemory::dma_buf, &descriptor, 64),
      ContainsSubstring("lacks cl_arm_import_memory_dma_buf"));
}

/// What the stand-in driver has been asked for since the last call.
std::string arm_calls() {
  using Take = const char* (*)();
  const auto take = reinterpret_cast<Take>(clGetExtensionFunctionAddressForPlatform(
      context().opencl_device().getInfo<CL_DEVICE_PLATFORM>(), "stand_in_take_log"));
  REQUIRE(take != nullptr);
  return take();
}

TEST_CASE("tensors live in memory that Arm's driver imports", "[.arm]") {
  alignas(128) float array[32] = {1, 2};
  arm_calls();
  {
    auto x = cf::wrap<float>(context(), array, {2});
    x = -x;
    CHECK(x.to_vector() == Floats{-1, -2});
  }
  CHECK(array[1] == -2);
  CHECK(arm_calls() == "host ");

  const ScratchFolder folder;
  write_file(folder.path() / "frame", std::string(4096, '\0'));
  const cf::detail::Descriptor frame(::open((folder.path() / "frame").c_str(), O_RDWR));
  int descriptor = frame.number;
  for (const auto kind : {cf::ArmMemory::dma_buf, cf::ArmMemory::protected_dma_buf}) {
    auto x = cf::wrap<char>(
        context(), cf::import_arm_memory(context().opencl_context(), kind, &descriptor, 4096), {2});
    x.copy_from({'o', 'k'});
    context().finish();
  }
  CHECK(arm_calls() == "dma_buf consistent dma_buf protected ");
  CHECK(read_file(folder.path() / "frame").starts_with("ok"));
}

TEST_CASE("Arm's import plugs into the allocator", "[.arm]") {
  std::weak_ptr<void> held;
  {
    const cf::Context ctx({.images = cf::Images::always,
                           .allocator = [&](const cl::Context& owner, std::size_t bytes) {
                             const std::shared_ptr<void> memory(
                                 std::aligned_alloc(128, (bytes + 127) / 128 * 128), std::free);
                             held = memory;
                             return cf::import_arm_memory(owner, cf::ArmMemory::host, memory.get(),
                                                          bytes, memory);
                           }});
    cf::Tensor<float, 1> x(ctx, {3});
    x.map()[1] = 5;
    const cf::Tensor copy = x;
    CHECK((-copy).to_vector() == Floats{0, -5, 0});
    CHECK((-cf::Tensor<float, 1>(ctx, {4096}, rising(4096))).to_vector().back() == -4096);
    CHECK(!held.expired());
  }
  for (int tries = 0; tries < 1000 && !held.expired(); ++tries) ::usleep(1000);
  CHECK(held.expired());
}

TEST_CASE("the batch size modifier is tuned, stored and applied", "[.arm]") {
  const ScratchFolder folder;
  const fs::path file = folder.path() / "acl.csv";
  const std::string suffix = "_g71_MP" + std::to_string(context().device().compute_units);
  write_file(file, "lws wbsm\nknown" + suffix + ";2;1;1;-7\n");
  const cf::Context ctx({.cache_dir = "",
                         .tune = cf::Tune::rapid,
                         .tune_seconds = 600,
                         .tune_batch_size = true,
                         .tuning_file = file});
  CHECK(cf::heuristics_target(ctx) == "g71");
  cf::Tensor<float, 1> x(ctx, {2}, {1, 2});
  const cf::Kernel scale = kernel_named("scale", ctx);
  arm_calls();
  scale({.global = {2}, .config_id = "known"}, cf::writes(x), 2.0F);
  scale({.global = {2}}, cf::writes(x), 2.0F);
  CHECK(arm_calls() == "modifier=-7 modifier=0 ");
  scale({.global = {2}, .config_id = "new"}, cf::writes(x), 2.0F);
  CHECK_THAT(arm_calls(), ContainsSubstring("modifier=-1 ") && ContainsSubstring("modifier=1 "));
  CHECK(x.to_vector() == Floats{8, 16});
}

}  // namespace
}  // namespace runtime_test
