#include "clfuse/tune/search.hpp"

#include <cstddef>
#include <set>
#include <utility>
#include <vector>

#include "support/catch.hpp"

namespace {

using clfuse::Tune;
using clfuse::detail::Parameters;

enum Flaw { sound, wrong_result, fails_to_build, fails_to_run };

/// A candidate is {its time, its flaw}.
struct ScriptedTrials : clfuse::detail::Trials {
  bool verify(const Parameters& candidate) override {
    verified.insert({candidate[0], candidate[1]});
    if (candidate[1] == fails_to_build) throw clfuse::Error("build");
    return candidate[1] != wrong_result;
  }

  double seconds(const Parameters& candidate) override {
    CHECK(verified.contains({candidate[0], candidate[1]}));
    if (candidate[1] == fails_to_run) throw clfuse::Error("launch");
    return candidate[0] + jitter[runs++ % jitter.size()];
  }

  std::vector<double> jitter{0};
  std::set<std::pair<int, int>> verified;
  std::size_t runs = 0;
};

int winning_time(const std::vector<Parameters>& candidates, ScriptedTrials& trials,
                 Tune mode = Tune::normal) {
  return search(candidates, trials, mode)[0];
}

TEST_CASE("the fastest verified candidate wins") {
  ScriptedTrials trials;
  CHECK(winning_time({{100, sound},
                      {10, wrong_result},
                      {80, sound},
                      {10, fails_to_build},
                      {50, sound},
                      {10, fails_to_run},
                      {60, sound}},
                     trials) == 50);
}

TEST_CASE("a default that fails gives way, unless all fail") {
  ScriptedTrials trials;
  const int flaw = GENERATE(wrong_result, fails_to_build, fails_to_run);
  CHECK(winning_time({{10, flaw}, {100, sound}}, trials) == 100);
  CHECK(winning_time({{10, flaw}, {5, flaw}}, trials) == 10);
}

TEST_CASE("a lead must exceed the noise") {
  ScriptedTrials trials;
  CHECK(winning_time({{1000, sound}, {995, sound}}, trials) == 1000);
  CHECK(winning_time({{1000, sound}, {950, sound}}, trials) == 950);
  trials.jitter = {0, 80, 40, 20, 60};
  CHECK(winning_time({{1000, sound}, {950, sound}}, trials) == 1000);
  CHECK(winning_time({{1000, sound}, {700, sound}}, trials) == 700);
}

TEST_CASE("an outlier does not hide a lead") {
  ScriptedTrials trials;
  trials.jitter = {0, 5000, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  CHECK(winning_time({{1000, sound}, {900, sound}}, trials) == 900);
}

TEST_CASE("a slow candidate is dropped early") {
  ScriptedTrials trials;
  winning_time({{100, sound}, {200, sound}}, trials, Tune::exhaustive);
  CHECK(trials.runs <= 5);
}

TEST_CASE("modes differ in how many candidates they try") {
  std::vector<Parameters> candidates(50);
  int time = 1000;
  for (Parameters& candidate : candidates) candidate = {time -= 15, sound};
  const auto tried = [&](Tune mode) {
    ScriptedTrials trials;
    winning_time(candidates, trials, mode);
    return trials.verified.size();
  };
  CHECK(tried(Tune::none) == 0);
  CHECK(tried(Tune::rapid) == 8);
  CHECK(tried(Tune::normal) == 32);
  CHECK(tried(Tune::exhaustive) == 50);
}

}  // namespace
