#include "clfuse/tune/results.hpp"

#include <climits>

#include "runtime/fixtures.hpp"

namespace runtime_test {
namespace {

using cf::detail::Parameters;

TEST_CASE("tuning results are kept in memory without a cache folder") {
  const cf::Context ctx({.cache_dir = ""});
  CHECK(find_tuned(ctx.runtime(), "map").empty());
  store_tuned(ctx.runtime(), "map", {1});
  store_tuned(ctx.runtime(), "map", {2});
  CHECK(find_tuned(ctx.runtime(), "map") == Parameters{2});
}

TEST_CASE("tuning results from several contexts reach a later one") {
  const ScratchFolder cache;
  const cf::ContextOptions options{.cache_dir = cache.path()};
  const Parameters parameters = {256, 0, INT_MIN, INT_MAX};
  const cf::Context first(options);
  const cf::Context second(options);
  CHECK(find_tuned(second.runtime(), "map").empty());
  CHECK(fs::is_empty(cache.path()));
  store_tuned(first.runtime(), "map", parameters);
  store_tuned(second.runtime(), "reduce", {4});

  const cf::Context later(options);
  CHECK(find_tuned(later.runtime(), "map") == parameters);
  CHECK(find_tuned(later.runtime(), "reduce") == Parameters{4});
  CHECK(find_tuned(later.runtime(), "scan").empty());
}

TEST_CASE("a damaged tuning result is a miss") {
  const ScratchFolder cache;
  const cf::ContextOptions options{.cache_dir = cache.path()};
  store_tuned(cf::Context(options).runtime(), "map", {256});
  const fs::path file = cache.files().at(0);
  fs::resize_file(file, fs::file_size(file) - 2);
  CHECK(find_tuned(cf::Context(options).runtime(), "map").empty());
}

}  // namespace
}  // namespace runtime_test
