// Successive halving as a knockout. Trials meet in fixed groups, and the best of each goes on to a
// round that is so many times as long. A run thus waits only for the group before it, and who wins
// does not depend on who finished first.
#pragma once

#include <map>

#include "search/search_file.h"

namespace helmholtz {

constexpr size_t kGroupSize = 3;
constexpr size_t kRounds = 3;
constexpr size_t kLastRound = kRounds - 1;
constexpr size_t kTrialsPerFinalist = kGroupSize * kGroupSize;

// One run of the tournament. In the first round that is held, its place is its trial.
struct Heat {
  size_t round = 0;
  size_t place = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees the 0 that this compares with
  auto operator<=>(const Heat&) const = default;
};

// How many runs a round has. One that would be a single group is not held: all go to the last.
size_t entrants_of(size_t trials, size_t round);

// Later rounds first, which is the order in which to take those that are ready.
std::vector<Heat> heats_of(size_t trials);

// A trial's own --steps are those of the last round, and its schedules shrink with them. No round
// has the test split.
Settings heat_settings(const Search& search, const Assignments& values, size_t round);

// What a search's folder shows so far. It remembers what can no longer change.
class Tournament {
 public:
  Tournament(fs::path folder, Search search)
      : folder(std::move(folder)), search(std::move(search)) {}
  explicit Tournament(const fs::path& folder) : Tournament(folder, read_search(folder)) {}

  const fs::path folder;
  const Search search;

  fs::path folder_of(size_t trial, size_t round) const;

  // Null until the trial has been proposed.
  const Assignments* values_of(size_t trial);

  // Each gives nothing until the runs that decide it have ended. A cost is from the validation
  // split: lower is better, and that of a run that diverged is infinite.
  std::optional<size_t> trial_in(Heat heat);
  std::optional<double> cost_of(Heat heat);

  // The best heat of the last round. If the user left the steps open it may be of any round, since
  // a longer run can overfit.
  std::optional<Heat> winner();
  Assignments values_in(Heat heat);  // of a heat whose trial is known, with its own steps

 private:
  std::optional<size_t> best_place(size_t round, size_t first, size_t count);

  std::map<size_t, Assignments> values_;
  std::map<Heat, double> costs_;
};

}  // namespace helmholtz
