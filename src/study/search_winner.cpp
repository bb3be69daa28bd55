#include "study/search_winner.h"

#include "core/numbers.h"
#include "core/text.h"
#include "study/study.h"

namespace helmholtz {
namespace {

void move_earlier_winner(const fs::path& folder, const Search& search, const Settings& winner) {
  const fs::path replicates = winner_folder_in(folder);
  if (!is_study(replicates)) return;
  const Settings before = read_study(replicates).variants[0].settings;
  if (differences(before, winner).empty() && before.model.steps == winner.model.steps &&
      before.loop.patience == winner.loop.patience)
    return;
  if (std::ranges::count(survey(replicates, Detail::state).runs, RunState::running,
                         &RunRecord::state) > 0)
    refuse("the winner has changed, but another job is at work in {}", replicates.string());
  fs::path aside = folder / fmt::format("best-before-{}-trials", search.trials);
  while (file_exists(aside)) aside += '+';
  if (const std::error_code error = rename_file(replicates, aside))
    fail("cannot move {}: {}", replicates.string(), error.message());
}

}  // namespace

Experiment winning_experiment(const Search& search, const Assignments& values) {
  Settings settings = resolve(search.with(values)).settings;
  // It may have won in a short round.
  settings.loop.snapshot_every = std::min(settings.loop.snapshot_every, *settings.model.steps);
  Assignments all = describe(settings);
  all.erase("seed");
  return {all, {}, format_ranges(search.seeds)};
}

bool record_winner(const fs::path& folder, const Search& search, const Assignments& values,
                   const StopRequest& stop) {
  Assignments winner = winning_experiment(search, values).given;
  for (const char* name : {"max-time", "checkpoint-every"}) winner.erase(name);
  winner["seed"] = std::to_string(search.seeds.front());  // one, so that `train` takes the file
  bool stands = false;
  Lease::hold(search_file_in(folder), stop, [&] {
    stands = read_search(folder).trials == search.trials;
    if (!stands) return;
    move_earlier_winner(folder, search, resolve(winner).settings);
    replace_file_with(folder / "best.ini",
                      fmt::format("# The best of {}: {}\n{}", counted(search.trials, "trial"),
                                  label_of(values), format_ini({winner})));
  });
  return stands;
}

}  // namespace helmholtz
