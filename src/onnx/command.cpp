// clfuse-onnx: runs, checks, times and saves ONNX models.
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <future>
#include <iostream>

#include "arguments.hpp"
#include "clfuse/io/npy.hpp"
#include "printable.hpp"

namespace command {
namespace {

namespace fs = std::filesystem;
using cf::detail::importer::in_quotes;
using Clock = std::chrono::steady_clock;
using Names = std::vector<std::string>;
using namespace std::chrono_literals;

/// Reports on the building of kernels while it lives, if that takes long.
class Progress {
 public:
  explicit Progress(const cf::Context& context)
      : reporter_(std::async(std::launch::async, [context, done = done_.get_future()] {
          for (auto waited = 3s; done.wait_for(3s) == std::future_status::timeout; waited += 3s) {
            std::cerr << "Preparing: " << context.stats().builds << " kernels built in "
                      << waited.count() << " s\n";
          }
        })) {}
  Progress(const Progress&) = delete;
  ~Progress() { done_.set_value(); }

 private:
  std::promise<void> done_;
  std::future<void> reporter_;
};

/// Each file by the name of its tensor.
std::map<std::string, std::string> files_for(const Names& names, const Names& given,
                                             const char* what) {
  std::map<std::string, std::string> files;
  std::size_t next = 0;
  for (const std::string& word : given) {
    const std::size_t equals = word.find('=');
    const bool is_named = equals != std::string::npos;
    if (!is_named && next == names.size()) fail({"the model has no ", what, " left for ", word});
    const std::string name = is_named ? word.substr(0, equals) : names[next++];
    if (std::find(names.begin(), names.end(), name) == names.end()) {
      std::string listed;
      for (const std::string& each : names) listed += " " + in_quotes(each);
      fail({"the model has no ", what, " ", in_quotes(name), ": it has", listed});
    }
    if (!files.emplace(name, is_named ? word.substr(equals + 1) : word).second)
      fail({what, " ", in_quotes(name), " is given twice"});
  }
  return files;
}

std::vector<fs::path> data_sets_in(const std::string& folder) {
  if (!fs::is_directory(folder)) fail({folder, ": it is not a folder"});
  std::vector<fs::path> sets;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with("test_data_set_")) sets.push_back(entry);
  }
  std::sort(sets.begin(), sets.end());
  return sets.empty() ? std::vector<fs::path>{folder} : sets;
}

class Session {
 public:
  explicit Session(const Arguments& arguments)
      : arguments_(arguments),
        model_(arguments.model),
        output_files_(files_for(model_.outputs(), arguments.outputs, "output")),
        context_(arguments.context) {}

  void run_on_files() const {
    cf::onnx::Options options = arguments_.options;
    for (const auto& [name, file] : files_for(model_.inputs(), arguments_.inputs, "input"))
      options.inputs.emplace(name, cf::load_npy(context_, file));
    options.require_inputs =
        !output_files_.empty() ||
        !(arguments_.bench || arguments_.profile || arguments_.explain || !arguments_.save.empty());
    const cf::onnx::Network network = run(options);
    for (const std::string& name : options.require_inputs ? network.outputs : Names())
      std::cout << in_quotes(name) << ": " << network.output(name).info().text() << "\n";
  }

  /// Whether all outputs match.
  bool check(const fs::path& set) const {
    cf::onnx::Options options = arguments_.options;
    options.inputs = tensors_in(set, "input", model_.inputs());
    const auto expected = tensors_in(set, "output", model_.outputs());
    const cf::onnx::Network network = run(options);
    bool matches = true;
    for (const auto& [name, wanted] : expected) {
      const cf::DynamicTensor got = network.output(name);
      // The model's own declaration has been checked, so these data are for another model.
      if (got.type() != wanted.type()) {
        fail({set.string(), ": output ", in_quotes(name), " is ", wanted.info().text(),
              " here, but ", got.info().text(), " in the model"});
      }
      std::cout << set.string() << ": " << in_quotes(name) << ": ";
      if (got.shape() != wanted.shape()) {
        std::cout << "MISMATCH: " << got.info().text() << " for " << wanted.info().text() << "\n";
        matches = false;
        continue;
      }
      const auto result = cf::onnx::compare(got, wanted, arguments_.tolerance);
      if (result.mismatches > 0)
        std::cout << "MISMATCH in " << result.mismatches << " elements of ";
      std::cout << got.info().text() << ", largest difference " << result.largest_difference
                << "\n";
      matches &= result.mismatches == 0;
    }
    return matches;
  }

 private:
  std::map<std::string, cf::DynamicTensor> tensors_in(const fs::path& set, const std::string& kind,
                                                      const Names& names) const {
    const auto file = [&](std::size_t at) {
      return set / (kind + "_" + std::to_string(at) + ".pb");
    };
    if (fs::exists(file(names.size())))
      fail({file(names.size()).string(), ": the model has no ", kind, " left for it"});
    std::map<std::string, cf::DynamicTensor> tensors;
    for (std::size_t at = 0; at < names.size(); ++at) {
      if (!fs::exists(file(at)))
        fail({kind, " ", in_quotes(names[at]), " is missing: there is no ", file(at).string()});
      tensors.emplace(names[at], cf::onnx::load_tensor(context_, file(at)));
    }
    return tensors;
  }

  cf::onnx::Network built_and_run(const cf::onnx::Options& options) const {
    const Progress progress(context_);
    cf::onnx::Network network = model_.compile(context_, options);
    for (int number = 0; number < network.workload.input_count(); ++number) {
      if (options.inputs.contains(network.inputs[number])) continue;
      const cf::TensorInfo info = network.workload.input_info(number);
      network.workload.bind_input(number, {context_, info.type, info.shape});
    }
    network.run();
    context_.finish();
    return network;
  }

  cf::onnx::Network run(const cf::onnx::Options& options) const {
    cf::onnx::Network network = built_and_run(options);
    for (const auto& [name, file] : output_files_) cf::save_npy(file, network.output(name));
    if (arguments_.explain) std::cout << network.workload.to_dot();
    if (!arguments_.save.empty()) network.workload.save(arguments_.save);
    if (arguments_.bench) bench(network);
    if (arguments_.profile) profile(network);
    return network;
  }

  /// Of each of some runs that are enqueued together.
  double milliseconds(const cf::onnx::Network& network, std::size_t runs) const {
    const auto start = Clock::now();
    for (std::size_t run = 0; run < runs; ++run) network.run();
    context_.finish();
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count() /
           static_cast<double>(runs);
  }

  void bench(const cf::onnx::Network& network) const {
    std::vector<double> times;
    for (double spent = 0; times.size() < 5 || spent < 1e3 * arguments_.seconds;)
      spent += times.emplace_back(milliseconds(network, 1));
    std::sort(times.begin(), times.end());
    const double queued = milliseconds(network, std::min<std::size_t>(times.size() / 4, 100));
    std::cout << "median " << times[times.size() / 2] << " ms, best " << times[0] << " ms, of "
              << times.size() << " runs; " << queued << " ms back to back; "
              << network.workload.launches() << " launches on " << context_.device().name << "\n";
  }

  void profile(const cf::onnx::Network& network) const {
    const cf::Profile kernels(context_);
    network.run();
    std::cout << kernels.table();
  }

  const Arguments& arguments_;
  const cf::onnx::Model model_;
  const std::map<std::string, std::string> output_files_;
  const cf::Context context_;
};

void list_devices() {
  int index = 0;
  for (const cl::Device& device : cf::devices())
    std::cout << index++ << ": " << cf::detail::device_label(device()) << "\n";
  if (index == 0) fail({"no OpenCL device found"});
}

void list_operators() {
  std::cout << "| Operator | From opset | Attributes |\n|---|---|---|\n";
  for (const auto& [name, oldest, attributes] : cf::onnx::operators())
    std::cout << "| " << name << " | " << oldest << " | " << attributes << " |\n";
}

int run_model(const Arguments& arguments) {
  const Session session(arguments);
  if (arguments.check.empty()) {
    session.run_on_files();
    return 0;
  }
  bool matches = true;
  for (const fs::path& set : data_sets_in(arguments.check)) matches &= session.check(set);
  return matches ? 0 : 1;
}

}  // namespace
}  // namespace command

int main(int count, char** words) try {
  using Action = command::Arguments::Action;
  const command::Arguments arguments(count, words);
  switch (arguments.action) {
    case Action::run: return command::run_model(arguments);
    case Action::help: std::cout << command::usage; break;
    case Action::devices: command::list_devices(); break;
    case Action::operators: command::list_operators(); break;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "clfuse-onnx: " << error.what() << "\n";
  return 2;
}
