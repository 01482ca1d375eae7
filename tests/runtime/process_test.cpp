// What takes a process of its own: each case runs this program again, on a hidden case.
#include <optional>
#include <string>

#include "runtime/fixtures.hpp"

namespace runtime_test {
namespace {

bool child_passes(const std::string& name) {
  const std::string program = fs::read_symlink("/proc/self/exe");
  return std::system(("'" + program + "' '" + name + "'").c_str()) == 0;
}

// Made before the driver is loaded, and so destroyed after it has torn itself down.
std::optional<cf::Context> global_context;
std::optional<IntStorage> global_storage;
std::optional<cf::detail::Download> global_download;

TEST_CASE("child: leave work in flight", "[.child]") {
  global_context.emplace(cf::ContextOptions{.cache_dir = ""});
  global_storage.emplace(*global_context, Ints{1});
  static IntStorage source(*global_context, {2});
  slow_copy(global_context->runtime().queue(), *global_storage, source);
  global_download = download_async(*global_storage, sizeof(int));
}

TEST_CASE("a process exits cleanly with static objects and work in flight") {
  // PoCL is then still compiling, on a thread of its own, when main returns.
  const ScopedVariable uncached("POCL_KERNEL_CACHE", "0");
  CHECK(child_passes("child: leave work in flight"));
}

TEST_CASE("child: find no driver", "[.child]") {
  CHECK_THROWS_WITH(cf::Context(), ContainsSubstring("install pocl-opencl-icd"));
}

TEST_CASE("without a device, the error says what to install") {
  const ScratchFolder no_drivers;
  const ScopedVariable vendors("OCL_ICD_VENDORS", no_drivers.path().c_str());
  const ScopedVariable libraries("OCL_ICD_FILENAMES", nullptr);
  CHECK(child_passes("child: find no driver"));
}

TEST_CASE("child: start warm", "[.child]") {
  const cf::Context ctx;
  IntStorage values(ctx, {1});
  add(values, values, 1);
  CHECK(read(values) == Ints{2});
  CHECK(ctx.stats().builds == 0);
}

// Khronos's loader cuts this list short in place when it starts, so a child would inherit one
// entry.
const char* const listed_drivers =
    std::getenv("OCL_ICD_FILENAMES") ? ::strdup(std::getenv("OCL_ICD_FILENAMES")) : nullptr;

TEST_CASE("a second process builds nothing") {
  const ScratchFolder cache;
  const ScopedVariable folder("CLFUSE_CACHE_DIR", cache.path().c_str());
  kernel_of(cf::Context(), add_source);
  const ScopedVariable libraries("OCL_ICD_FILENAMES", listed_drivers);
  CHECK(child_passes("child: start warm"));
}

}  // namespace
}  // namespace runtime_test
