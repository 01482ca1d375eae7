// The winners of searches, in memory and on disk, for each device and driver.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <string>
#include <string_view>

#include "clfuse/runtime/file_store.hpp"
#include "clfuse/runtime/runtime.hpp"
#include "clfuse/runtime/stable_list.hpp"
#include "clfuse/tune/search.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Thread-safe. Each result is a file of its own, so processes that tune at once lose nothing.
class TunedResults {
 public:
  // The folder is apart from the programs, whose eviction must not cost a search.
  [[gnu::cold]] explicit TunedResults(const Runtime& runtime)
      : files_(runtime.cache_dir(), join({"tuned/", digest(runtime.identity())}), disk_limit),
        was_ever_tuned_(files_.exists()) {}

  [[gnu::cold]] Parameters find(std::string_view key) {
    for (const Result& result : results_) {
      if (result.key == key) return parse(result.text);
    }
    if (!was_ever_tuned_) return {};
    const std::string text = files_.load(key);
    if (!text.empty()) remember(key, text);
    return parse(text);
  }

  [[gnu::cold]] void store(std::string_view key, const Parameters& parameters) {
    std::string text;
    for (const int parameter : parameters) text += join({" ", parameter});
    text += '\n';
    remember(key, text);
    files_.store(key, text);
  }

 private:
  static constexpr std::int64_t disk_limit = std::int64_t{64} << 20;

  struct Result {
    std::string key;
    std::string text;  // Each number after a space, and then a newline.
  };

  /// The newest result for a key hides the older ones.
  [[gnu::cold]] void remember(std::string_view key, const std::string& text) {
    const std::lock_guard lock(mutex_);
    results_.add(join({key}), text);
  }

  [[gnu::cold]] static Parameters parse(const std::string& text) {
    Parameters parameters;
    for (const char c : text) {
      if (c == ' ') parameters.add(0);
    }
    const char* rest = text.c_str();
    for (int& parameter : parameters) {
      char* end = nullptr;
      parameter = static_cast<int>(std::strtol(rest, &end, 10));
      rest = end;
    }
    return parameters;
  }

  FileStore files_;
  bool was_ever_tuned_;
  std::mutex mutex_;
  StableList<Result> results_;
};

/// Empty if there is no result.
inline Parameters find_tuned(Runtime& runtime, std::string_view key) {
  return runtime.attachment<TunedResults>().find(key);
}

inline void store_tuned(Runtime& runtime, std::string_view key, const Parameters& parameters) {
  runtime.attachment<TunedResults>().store(key, parameters);
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
