// Picks the fastest of a schedule's candidates, which it sees only as numbers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "clfuse/core/error.hpp"
#include "clfuse/core/list.hpp"
#include "clfuse/runtime/options.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

using Parameters = List<int>;

/// Runs candidates, on scratch outputs. An Error from either function means the candidate failed.
struct Trials {
  virtual ~Trials() = default;
  /// Whether the result is right. It is called before any timing, and so serves as the warm-up.
  virtual bool verify(const Parameters& candidate) = 0;
  /// The time of one run.
  virtual double seconds(const Parameters& candidate) = 0;
};

struct Effort {
  int candidates;       ///< How many are tried, the default included.
  std::size_t repeats;  ///< Runs of each side in a duel.
};

inline constexpr std::size_t most_repeats = 31;

constexpr Effort effort_of(Tune mode) {
  switch (mode) {
    case Tune::rapid: return {8, 7};
    case Tune::normal: return {32, 15};
    case Tune::exhaustive: return {INT32_MAX, most_repeats};
    default: return {1, 0};
  }
}

/// The run times of one candidate, summed up in ways that a few outliers do not move.
class Timings {
 public:
  [[gnu::cold]] void add(double seconds) {
    std::size_t place = count_++;
    for (; place > 0 && sorted_[place - 1] > seconds; --place) sorted_[place] = sorted_[place - 1];
    sorted_[place] = seconds;
  }

  double fastest() const { return sorted_[0]; }
  double median() const { return sorted_[count_ / 2]; }
  /// The interquartile range.
  double noise() const { return sorted_[count_ - 1 - count_ / 4] - sorted_[count_ / 4]; }

 private:
  double sorted_[most_repeats] = {};
  std::size_t count_ = 0;
};

/// Whether the challenger leads by more than the noise. The two take turns, so that a drifting
/// clock rate or another program's load favours neither.
[[gnu::cold]] inline bool wins_duel(const Parameters& challenger, const Parameters& holder,
                                    Trials& trials, std::size_t repeats) {
  constexpr double hopeless_ratio = 1.25;
  constexpr double least_lead = 0.01;  // A coarse timer can show no noise at all.
  Timings ours;
  Timings theirs;
  for (std::size_t run = 0; run < repeats; ++run) {
    ours.add(trials.seconds(challenger));
    theirs.add(trials.seconds(holder));
    if (run > 0 && ours.fastest() > hopeless_ratio * theirs.median()) return false;
  }
  const double lead = theirs.median() - ours.median();
  return lead > ours.noise() + theirs.noise() && lead > least_lead * theirs.median();
}

/// `candidates` come best guess first. The first is the default, and is returned unless a verified
/// candidate is clearly faster, or it fails and another does not.
[[gnu::cold]] inline Parameters search(Span<Parameters> candidates, Trials& trials, Tune mode) {
  if (candidates.empty()) fail({"tune: there are no candidates"});
  const Effort effort = effort_of(mode);
  const int count = std::min(effort.candidates, candidates.size());
  if (count == 1) return candidates[0];
  const Parameters* best = nullptr;
  for (const Parameters& candidate : Span<Parameters>(candidates.begin(), count)) {
    try {
      if (!trials.verify(candidate)) continue;
      if (!best) {
        trials.seconds(candidate);  // A holder that cannot be timed would spoil every duel.
        best = &candidate;
      } else if (wins_duel(candidate, *best, trials, effort.repeats)) {
        best = &candidate;
      }
    } catch (const Error&) {
      continue;  // Not every candidate builds, or fits the device.
    }
  }
  return best ? *best : candidates[0];
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
