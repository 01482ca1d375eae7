// The command line of clfuse-onnx.
#pragma once

#include <getopt.h>

#include <charconv>
#include <string>
#include <string_view>
#include <vector>

#include "clfuse/onnx/model.hpp"

namespace command {

namespace cf = clfuse;
using cf::detail::fail;

inline constexpr std::string_view usage = R"(Usage: clfuse-onnx MODEL.onnx [OPTION...]
Runs an ONNX model on an OpenCL device.

  -i, --input [NAME=]FILE   an input, as .npy; without names, in the model's order
  -o, --output [NAME=]FILE  where to write an output, as .npy; likewise
      --check DIR           take input_N.pb from DIR, or from its test_data_set_N folders,
                            and compare with output_N.pb
      --rtol X, --atol X    the tolerances of --check (0.001 and 0.00001)
      --dim NAME=N          a symbolic dimension of inputs that are not given
      --half                keep float weights and intermediates in half
      --bench               time runs; inputs that are not given are zeros
      --seconds X           how long --bench takes single runs (2)
      --profile             time each kernel
      --explain             print the kernels and what each fuses, for Graphviz
      --save FILE           save the workload, for cf::Workload::load
      --tune MODE           none, rapid, normal or exhaustive
      --device DEVICE       cpu, gpu, an index or part of a name
      --devices             list the devices
      --operators           list the supported operators
  -h, --help                show this

Exit status: 0 on success, 1 if --check finds a mismatch, 2 if the model cannot run.
)";

struct Arguments {
  enum class Action { run, help, devices, operators };

  Action action = Action::run;
  std::string model, check, save;
  std::vector<std::string> inputs, outputs;
  bool bench = false, profile = false, explain = false;
  double seconds = 2;
  cf::ContextOptions context;
  cf::onnx::Options options;
  cf::onnx::Tolerance tolerance;

  Arguments(int count, char** words) {
    // clang-format off
    const option known[] = {
        {"input", 1, nullptr, 'i'},   {"output", 1, nullptr, 'o'},  {"check", 1, nullptr, 'c'},
        {"rtol", 1, nullptr, 'r'},    {"atol", 1, nullptr, 'a'},    {"dim", 1, nullptr, 'n'},
        {"half", 0, nullptr, 'f'},    {"bench", 0, nullptr, 'b'},   {"explain", 0, nullptr, 'e'},
        {"save", 1, nullptr, 's'},    {"tune", 1, nullptr, 't'},    {"device", 1, nullptr, 'd'},
        {"devices", 0, nullptr, 'D'}, {"operators", 0, nullptr, 'O'}, {"help", 0, nullptr, 'h'},
        {"profile", 0, nullptr, 'p'}, {"seconds", 1, nullptr, 'S'}, {}};
    // clang-format on
    for (int letter = 0; (letter = getopt_long(count, words, "i:o:h", known, nullptr)) != -1;)
      take(letter, optarg != nullptr ? optarg : "");
    if (action != Action::run) return;
    if (optind + 1 != count) fail({"name one model; see --help"});
    model = words[optind];
    if (!check.empty() && !inputs.empty()) fail({"--check has its own inputs: leave out --input"});
  }

 private:
  template <cf::Scalar T>
  static T number_in(const char* name, std::string_view text) {
    T number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end() || !(number >= 0))
      fail({name, " needs a number from 0 up: got \"", text, "\""});
    return number;
  }

  static std::string path_in(const char* name, const std::string& text) {
    if (text.empty()) fail({name, " needs a path"});
    return text;
  }

  static cf::Tune mode_in(std::string_view text) {
    int mode = 0;
    for (const std::string_view name : {"none", "rapid", "normal", "exhaustive"}) {
      if (cf::detail::lowercase(text) == name) return cf::Tune{mode};
      ++mode;
    }
    fail({"--tune must be none, rapid, normal or exhaustive: got \"", text, "\""});
  }

  void take(int letter, const std::string& value) {
    const std::size_t equals = value.rfind('=');
    switch (letter) {
      case 'i': inputs.push_back(value); break;
      case 'o': outputs.push_back(value); break;
      case 'c': check = path_in("--check", value); break;
      case 'r': tolerance.relative = number_in<double>("--rtol", value); break;
      case 'a': tolerance.absolute = number_in<double>("--atol", value); break;
      case 'n':
        if (equals == std::string::npos) fail({"--dim needs NAME=N: got \"", value, "\""});
        options.dimensions[value.substr(0, equals)] =
            number_in<std::int64_t>("--dim", value.substr(equals + 1));
        break;
      case 'f': options.half = true; break;
      case 'b': bench = true; break;
      case 'S': seconds = number_in<double>("--seconds", value); break;
      case 'p': profile = true; break;
      case 'e': explain = true; break;
      case 's': save = path_in("--save", value); break;
      case 't': context.tune = mode_in(value); break;
      case 'd': context.device = value; break;
      case 'D': action = Action::devices; break;
      case 'O': action = Action::operators; break;
      case 'h': action = Action::help; break;
      default: fail({"see --help"});
    }
  }
};

}  // namespace command
