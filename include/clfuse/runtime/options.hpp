// The options of a context, and their defaults from the environment.
#pragma once

#include <sys/stat.h>

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "clfuse/runtime/opencl.hpp"
#include "clfuse/runtime/settings_text.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse {

/// How long to search for a kernel's best parameters. Stored results are used in every mode.
enum class Tune { none, rapid, normal, exhaustive };

/// A family of kernel schedules. Either runs on any device.
enum class Schedules { cpu, gpu };

/// Instructions that multiply whole tiles, each kind newer than the last. `emulated` runs their
/// skeletons in plain OpenCL C: slow, and meant for tests.
enum class MatrixUnits { none, emulated, mma, wgmma };

/// When a generated kernel reads an input as an image2d_t.
enum class Images { never, tuned, always };

/// How far a search has come.
struct TuneProgress {
  std::string_view kernel;
  int tried = 0;
  int candidates = 0;
  double seconds = 0;
  double budget = 0;   ///< In seconds. It may be infinite.
  double speedup = 1;  ///< Of the best so far over the default.
  bool done = false;
};

class Context;

namespace detail {

struct TuningFile;
class HeuristicsFile;

/// A path. It brings its reader along, which only a program that names such a file then compiles.
template <class Format>
class FileOption {
 public:
  FileOption() = default;
  template <std::convertible_to<std::string> Path>
  FileOption(const Path& path) : path_(path), load_(&Format::load) {}

  void load_into(const Context& context) const {
    if (!path_.empty()) load_(context, path_);
  }

 private:
  std::string path_;
  void (*load_)(const Context&, const std::string&) = nullptr;
};

}  // namespace detail

/// An option left out is read from the environment variable named beside it.
struct ContextOptions {
  /// "cpu", "gpu", an index or part of a name. By default, the fastest. CLFUSE_DEVICE.
  std::optional<std::string> device = {};
  /// Holds built programs and tuning results; empty for none. Takes a std::filesystem::path too.
  /// CLFUSE_CACHE_DIR.
  std::optional<std::string> cache_dir = {};
  /// By default, none. CLFUSE_TUNE.
  std::optional<Tune> tune = {};
  /// By default, those made for the type of the device. CLFUSE_SCHEDULES.
  std::optional<Schedules> schedules = {};
  /// Whether to keep to standard OpenCL C and use no vendor's extras. CLFUSE_PORTABLE.
  std::optional<bool> portable = {};
  /// The newest kind to use, if the device has it. CLFUSE_MATRIX_UNITS.
  std::optional<MatrixUnits> matrix_units = {};
  /// Whether matrix units may round the factors of a float product to 11 bits. CLFUSE_TF32.
  std::optional<bool> tf32 = {};
  /// Whether half products may multiply and add in half, where the device can. CLFUSE_NATIVE_HALF.
  std::optional<bool> native_half = {};
  /// By default, where tuning finds it faster. CLFUSE_IMAGES.
  std::optional<Images> images = {};
  /// The most time for one kernel's search. By default that of the mode. CLFUSE_TUNE_SECONDS.
  std::optional<double> tune_seconds = {};
  /// Whether a search for a user's kernel also tries Arm's work-group batch size modifier.
  bool tune_batch_size = false;
  /// Is called after each candidate. Without it, long searches report to the standard error stream.
  std::function<void(const TuneProgress&)> tune_progress = {};
  /// Results to start with, as `load_tuning` reads them.
  detail::FileOption<detail::TuningFile> tuning_file = {};
  /// MLGO heuristics, which choose the schedules of products that were never tuned.
  detail::FileOption<detail::HeuristicsFile> heuristics_file = {};
  /// Makes the context on a sub-device of this size. 0 is the whole device.
  int compute_units = 0;
  /// Makes the buffers of tensors and temporaries: for reading and writing, of at least this many
  /// bytes, and aligned to 128.
  std::function<cl::Buffer(const cl::Context&, std::size_t)> allocator = {};
};

/// An option left out is the context's.
struct QueueOptions {
  std::optional<Tune> tune = {};
  std::optional<double> tune_seconds = {};
  /// Makes the queue on a sub-device of this size. 0 is the whole device.
  int compute_units = 0;
};

namespace detail {

/// The cache holds code that will run, so a folder that anyone can write to is never chosen.
[[gnu::cold]] inline bool suits_a_cache(std::string_view folder) {
  struct stat status {};
  return folder.starts_with('/') &&
         (::stat(join({folder}).c_str(), &status) != 0 || (status.st_mode & S_IWOTH) == 0);
}

inline std::string_view chosen_device(const ContextOptions& options) {
  return options.device ? trim(*options.device) : environment("CLFUSE_DEVICE");
}

[[gnu::cold]] inline std::string chosen_cache_dir(const ContextOptions& options) {
  if (options.cache_dir) return *options.cache_dir;
  if (const auto folder = environment("CLFUSE_CACHE_DIR"); !folder.empty()) return join({folder});
  if (const auto folder = environment("XDG_CACHE_HOME"); suits_a_cache(folder)) {
    return join({folder, "/clfuse"});
  }
  const auto home = environment("HOME");
  return suits_a_cache(home) ? join({home, "/.cache/clfuse"}) : std::string();
}

inline Tune chosen_tune(const ContextOptions& options) {
  if (options.tune) return *options.tune;
  return Tune{environment_choice("CLFUSE_TUNE", {"none", "rapid", "normal", "exhaustive"}, 0)};
}

[[gnu::cold]] inline std::optional<double> chosen_tune_seconds(std::optional<double> seconds) {
  if (seconds && !(*seconds > 0)) fail({"tune_seconds: must be above 0"});
  const std::string_view text = environment("CLFUSE_TUNE_SECONDS");
  if (seconds || text.empty()) return seconds;
  double value = 0;
  if (!parse_real(text, value) || !(value > 0))
    fail({"CLFUSE_TUNE_SECONDS: must be a number above 0: got \"", text, "\""});
  return value;
}

inline Images chosen_images(const ContextOptions& options) {
  if (options.images) return *options.images;
  return Images{environment_choice("CLFUSE_IMAGES", {"never", "tuned", "always"}, 1)};
}

inline Schedules chosen_schedules(const ContextOptions& options, bool is_cpu) {
  if (options.schedules) return *options.schedules;
  return Schedules{environment_choice("CLFUSE_SCHEDULES", {"cpu", "gpu"}, is_cpu ? 0 : 1)};
}

/// An option that is off by default.
inline bool chosen_flag(const std::optional<bool>& option, const char* variable) {
  return option ? *option : environment_choice(variable, {"0", "1"}, 0) == 1;
}

inline MatrixUnits chosen_matrix_units(const ContextOptions& options, MatrixUnits newest) {
  const MatrixUnits wanted =
      options.matrix_units ? *options.matrix_units
                           : MatrixUnits{environment_choice(
                                 "CLFUSE_MATRIX_UNITS", {"none", "emulated", "mma", "wgmma"}, 3)};
  return wanted == MatrixUnits::emulated || wanted < newest ? wanted : newest;
}

}  // namespace detail
}  // namespace clfuse
CLFUSE_END_COLD
