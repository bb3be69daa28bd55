#include "search/search_survey.h"

#include <cmath>

namespace helmholtz {
namespace {

StudyVariant variant_named(std::string name, const Settings& settings) {
  return {{{}, settings}, "", settings, label_of({}), {}, false, std::move(name)};
}

void add_heat(Survey& found, Tournament& tournament, Heat heat, Detail detail,
              const KnownRuns& known) {
  const Search& search = tournament.search;
  const std::optional<size_t> trial = tournament.trial_in(heat);
  const Assignments* values = trial ? tournament.values_of(*trial) : nullptr;
  StudyVariant variant = variant_named(
      fmt::format("{} {}, round {}{}", trial ? "trial" : "place", trial.value_or(heat.place) + 1,
                  heat.round + 1, values != nullptr ? ": " + label_of(*values) : ""),
      heat_settings(search,
                    values != nullptr ? *values : search.space.values_at(search.space.start),
                    heat.round));
  RunRecord run{.progress = {.total = variant.steps()}};
  if (values != nullptr) {
    const fs::path file = run.file = run_file_in(tournament.folder_of(*trial, heat.round));
    const uint64_t stamp = stamp_of(file, variant.name);
    run = known.contains(stamp) ? known.at(stamp) : survey_run(run, nullptr, detail);
    run.stamp = has_ended(run.state) ? stamp : 0;
  }
  run.variant = found.study.variants.size();
  run.seed = kTrialSeed;
  found.study.variants.push_back(std::move(variant));
  found.runs.push_back(std::move(run));
}

// Until the last round is over, any in the folder are those of an earlier and smaller search.
void add_replicates(Survey& found, Tournament& tournament, Detail detail) {
  const Search& search = tournament.search;
  const std::optional<Heat> winner = tournament.winner();
  if (winner && std::isinf(tournament.cost_of(*winner).value_or(0))) return;
  StudyVariant variant =
      variant_named("best", winner ? resolve(search.with(tournament.values_in(*winner))).settings
                                   : search.first_settings());
  variant.fingerprint = search.fingerprint;
  for (const uint64_t seed : search.seeds) {
    RunRecord run{.seed = seed, .progress = {.total = variant.steps()}};
    if (winner) {
      RunRecord saved = survey_planned_run(winner_folder_in(found.folder), variant, seed, detail);
      if (saved.state != RunState::foreign) run = std::move(saved);
    }
    run.variant = found.study.variants.size();
    found.runs.push_back(std::move(run));
  }
  found.study.variants.push_back(std::move(variant));
}

}  // namespace

Survey survey_search(Tournament& tournament, Detail detail, const KnownRuns& known) {
  refresh_folder(tournament.folder);
  Survey found{tournament.folder, true, {{}, tournament.search.seeds}, {}};
  std::vector<Heat> heats = heats_of(tournament.search.trials);
  std::ranges::sort(heats);
  for (const Heat heat : heats) add_heat(found, tournament, heat, detail, known);
  add_replicates(found, tournament, detail);
  return found;
}

}  // namespace helmholtz
