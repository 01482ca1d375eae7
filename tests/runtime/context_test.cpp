#include <string>

#include "runtime/fixtures.hpp"

namespace runtime_test {
namespace {

TEST_CASE("a context is a shared handle") {
  const cf::Context ctx({});
  const std::vector<cf::Context> copies(1, ctx);
  CHECK(copies[0] == ctx);
  CHECK(cf::Context() != ctx);
  CHECK(ctx.stats().launches + ctx.stats().builds + ctx.stats().allocations == 0);

  const cf::Context empty(cf::detail::NoContext{});
  CHECK(!empty);
  CHECK_THROWS_WITH(empty.finish(), ContainsSubstring("empty"));
}

TEST_CASE("a context shows its device and its OpenCL objects") {
  const cf::Context ctx;
  const cl::Device device = ctx.opencl_device();
  CHECK_THAT(device.getInfo<CL_DEVICE_NAME>(), ContainsSubstring(ctx.device().name));
  CHECK(ctx.device().compute_units ==
        static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()));
  CHECK(ctx.device().max_argument_bytes >= 1024);
  CHECK(ctx.opencl_queue().getInfo<CL_QUEUE_CONTEXT>()() == ctx.opencl_context()());
  CHECK(ctx.opencl_queue().getInfo<CL_QUEUE_PROPERTIES>() == 0);
}

TEST_CASE("a device is chosen by type, index or part of a name") {
  const cf::DeviceTraits device = cf::Context().device();
  CHECK(cf::Context({.device = device.is_cpu ? "CPU" : " gpu "}).device().is_cpu == device.is_cpu);
  CHECK(cf::Context({.device = device.name.substr(1)}).device().name == device.name);
  CHECK(cf::Context({.device = "0"}).opencl_device()() == cf::detail::DeviceList()[0]);

  const std::string selector = GENERATE("no such device", "99");
  CHECK_THROWS_WITH(cf::Context({.device = selector}),
                    ContainsSubstring(selector) && ContainsSubstring(device.name));
}

TEST_CASE("options come from the environment, in any case and with stray blanks") {
  const ScopedVariable tune("CLFUSE_TUNE", " Rapid\r\n");
  const ScopedVariable schedules("CLFUSE_SCHEDULES", "GPU");
  const ScopedVariable portable("CLFUSE_PORTABLE", "1 ");
  const ScopedVariable folder("CLFUSE_CACHE_DIR", " /Some Folder ");
  const cf::Context ctx;
  CHECK(ctx.runtime().tune() == cf::Tune::rapid);
  CHECK(ctx.device().schedules == cf::Schedules::gpu);
  CHECK(ctx.device().ptx_target == 0);
  CHECK(ctx.runtime().cache_dir() == "/Some Folder");

  const cf::Context chosen(
      {.cache_dir = fs::path("/other"), .tune = cf::Tune::none, .schedules = cf::Schedules::cpu});
  CHECK(chosen.runtime().tune() == cf::Tune::none);
  CHECK(chosen.device().schedules == cf::Schedules::cpu);
  CHECK(chosen.runtime().cache_dir() == "/other");
}

TEST_CASE("a blank variable is unset and a bad one is an error") {
  const char* name = GENERATE("CLFUSE_TUNE", "CLFUSE_SCHEDULES", "CLFUSE_PORTABLE");
  const ScopedVariable blank(name, " ");
  CHECK_NOTHROW(cf::Context());
  const ScopedVariable bad(name, "Quick");
  CHECK_THROWS_WITH(cf::Context(), ContainsSubstring(name) && ContainsSubstring("one of") &&
                                       ContainsSubstring("\"Quick\""));
}

TEST_CASE("the default cache folder is the user's own") {
  const ScratchFolder scratch;
  const std::string folder = scratch.path();
  const ScopedVariable unset("CLFUSE_CACHE_DIR", nullptr);
  const auto chosen = [](const char* cache_home, const char* home) {
    const ScopedVariable first("XDG_CACHE_HOME", cache_home);
    const ScopedVariable second("HOME", home);
    return cf::detail::chosen_cache_dir({});
  };
  CHECK(chosen(folder.c_str(), "/home/someone") == folder + "/clfuse");
  CHECK(chosen("relative", folder.c_str()) == folder + "/.cache/clfuse");
  CHECK(chosen(nullptr, nullptr).empty());
  fs::permissions(folder, fs::perms::all);
  CHECK(chosen(folder.c_str(), folder.c_str()).empty());
}

TEST_CASE("a runtime has one attachment of each type, which dies with it") {
  const auto token = std::make_shared<int>();
  {
    const cf::Context ctx;
    ctx.runtime().attachment<std::shared_ptr<int>>() = token;
    CHECK(ctx.runtime().attachment<int>() == 0);
    CHECK(ctx.runtime().attachment<std::shared_ptr<int>>() == token);
    CHECK(cf::Context().runtime().attachment<std::shared_ptr<int>>() == nullptr);
    ctx.runtime().fault_flag();  // It must not keep the runtime alive.
  }
  CHECK(token.use_count() == 1);
}

}  // namespace
}  // namespace runtime_test
