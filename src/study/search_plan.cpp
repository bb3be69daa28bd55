#include "study/search_plan.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "core/limits.h"
#include "core/numbers.h"
#include "core/text.h"
#include "experiment/options.h"
#include "run/run_folder.h"
#include "search/proposal.h"
#include "store/parent.h"
#include "study/study.h"

namespace helmholtz {
namespace {

// What the trials of a search may cost together, in the seconds of `SearchAdvice`.
constexpr double kSearchSeconds = 130;

// At the `usual` values, or where the space lacks one in the middle.
Point start_of(const std::vector<SearchAxis>& axes, const Assignments& usual) {
  Point start;
  for (const SearchAxis& axis : axes) {
    const auto value = usual.find(axis.name);
    const auto place = value == usual.end() ? std::nullopt : axis.place_of(value->second);
    start.push_back(place.value_or(*axis.place_of(axis.value_at(0.5))));
  }
  return start;
}

// The points at which one axis is at an end or a listed value, and the others at the start.
std::vector<Assignments> probes_of(const SearchSpace& space) {
  std::vector<Assignments> probes;
  for (const SearchAxis& axis : space.axes) {
    for (const std::string& value :
         axis.listed.empty() ? std::vector{axis.value_at(0), axis.value_at(1)} : axis.listed)
      probes.emplace_back(space.values_at(space.start))[axis.name] = value;
  }
  return probes;
}

std::set<std::string> axes_with_effect(const Search& search) {
  std::set<std::string> names;
  for (const Assignments& probe : probes_of(search.space)) {
    for (const auto& [name, value] : search.effective(probe)) names.insert(name);
  }
  return names;
}

void set_space(Search& search, std::vector<SearchAxis> axes, const Assignments& usual) {
  search.space.start = start_of(axes, usual);
  search.space.axes = std::move(axes);
}

// Less what the user has set, and what that leaves without effect.
void take_usual_space(Search& search, const SearchAdvice& advice, const Assignments& usual) {
  std::vector<SearchAxis> axes;
  for (const std::string& text : advice.space) axes.push_back(parse_axis(text));
  std::erase_if(axes, [&](const SearchAxis& axis) { return search.given.contains(axis.name); });
  set_space(search, axes, usual);
  const std::set<std::string> effective = axes_with_effect(search);
  std::erase_if(axes, [&](const SearchAxis& axis) { return !effective.contains(axis.name); });
  if (axes.empty())
    refuse("every setting that would be searched is already set: name some with --search");
  set_space(search, axes, usual);
}

Search new_search(const SearchRequest& request, DataLoader& loader, const Team& world) {
  Search search{.given = request.experiment.given, .has_usual_space = request.axes.empty()};
  const Settings asked = resolve(search.given).settings;
  if (!asked.data.from.empty() && seeds_with_parents(asked, {kTrialSeed}).empty())
    refuse("--from: a search starts from one run, and {} holds several", asked.data.from);
  const RunIdentity plain = plan_run(asked, loader, world);
  const SearchAdvice advice =
      asked.family->advise_search({search.given, plain.settings,
                                   planned_dataset(asked, loader, world), search.has_usual_space});
  search.fingerprint = plain.fingerprint;
  search.parent_checksum = plain.parent.checksum;
  search.given.emplace("defaults", describe(asked).at("defaults"));
  search.advised = advice.settings;
  search.rate_boost = advice.rate_boost;
  Assignments usual = advice.start;
  usual.insert(advice.settings.begin(), advice.settings.end());
  usual.merge(describe(plain.settings));
  search.advised.emplace("steps", usual.at("steps"));
  if (search.has_usual_space) {
    take_usual_space(search, advice, usual);
  } else {
    set_space(search, request.axes, usual);
  }
  std::erase_if(search.advised, [&](const auto& entry) {
    return search.given.contains(entry.first) || search.space.has(entry.first);
  });
  // Each round takes as many steps for a finalist as the last does.
  const double finalist_seconds =
      kRounds * advice.step_seconds * double(search.first_settings().model.steps) +
      advice.run_seconds * (kTrialsPerFinalist + kGroupSize + 1);
  const double finalists = std::round(kSearchSeconds / finalist_seconds);
  search.trials = kTrialsPerFinalist * size_t(std::clamp(finalists, 2.0, 8.0));
  return search;
}

// Trials can be ranked only by one figure, of the same rows in the same space.
void check_space(const Search& search, DataLoader& loader, const Team& world) {
  const auto basis_for = [&](const Assignments& values) {
    const RunIdentity run = plan_run(heat_settings(search, values, 0), loader, world);
    if (!has_validation(run.settings.data))
      refuse("a search chooses on the validation split: give --valid, or a --holdout above 0");
    const Criterion criterion = criterion_of(run.settings);
    return criterion.figure +
           basis_of_split(run, DataRole::valid, std::to_string(criterion.samples))
               .for_figure(criterion.figure);
  };
  const Assignments start = search.space.values_at(search.space.start);
  const std::string basis = basis_for(start);
  for (const Assignments& probe : probes_of(search.space)) {
    if (probe == start) continue;
    const std::string name = std::ranges::mismatch(probe, start).in1->first;
    const std::string& value = probe.at(name);
    if (in_context(fmt::format("--search {}={}", name, value), [&] { return basis_for(probe); }) !=
        basis)
      refuse("--search: {} changes what the validation figure is of, so trials could not be ranked",
             name);
  }
  const std::set<std::string> effective = axes_with_effect(search);
  for (const SearchAxis& axis : search.space.axes) {
    if (!effective.contains(axis.name))
      refuse("--search: {} would have no effect: it applies only {}", axis.name,
             find_option(axis.name).condition.words);
  }
}

// The folder's search goes on with its own advice, whatever that would be today.
Search continued(const fs::path& folder, const SearchRequest& request, DataLoader& loader,
                 const Team& world) {
  const Search old = read_search(folder);
  const bool fixes_an_axis = std::ranges::any_of(old.space.axes, [&](const SearchAxis& axis) {
    return request.experiment.given.contains(axis.name);
  });
  if (fixes_an_axis ||
      (request.axes.empty() ? !old.has_usual_space : request.axes != old.space.axes))
    refuse("{} holds a search over {}. Repeat its settings, or choose another --out",
           folder.string(), fmt::join(old.space.texts(), " "));
  Search search = old;
  search.given = request.experiment.given;
  search.given.emplace("defaults", old.given.at("defaults"));
  const Settings before = old.first_settings();
  const Settings now = search.first_settings();
  if (before.model.steps != now.model.steps || before.loop.patience != now.loop.patience)
    refuse("{} holds trials of other --steps or --patience. Choose another --out", folder.string());
  const RunIdentity run = plan_run(now, loader, world);
  check_continuation(before, old.fingerprint, now, run.fingerprint, folder);
  check_same_parent({old.parent_checksum}, run.parent, folder);
  return search;
}

void check_folder_is_free(const fs::path& folder) {
  if (file_exists(run_file_in(folder)) || is_study(folder))
    refuse("{} holds a run or a study: choose another --out", folder.string());
  // The plan comes before any trial, so it is looked for after them.
  if ((file_exists(trial_folder(folder, 0)) || file_exists(winner_folder_in(folder))) &&
      !is_search(folder))
    refuse("{} holds runs, but no search.h5 to say what they are: choose another --out",
           folder.string());
}

}  // namespace

Search plan_search(const fs::path& folder, SearchRequest request, DataLoader& loader,
                   const Team& world) {
  if (resolve(request.experiment.given).settings.model.steps.is_auto())
    request.experiment.given.erase("steps");
  check_folder_is_free(folder);
  Search search = is_search(folder) ? continued(folder, request, loader, world)
                                    : new_search(request, loader, world);
  check_space(search, loader, world);
  if (request.trials > 0)
    search.trials = std::max(request.trials, is_search(folder) ? search.trials : 0);
  if (const size_t distinct = whole_grid(search).size(); distinct > 0)
    search.trials = std::min(search.trials, distinct);
  const std::string& seeds = request.experiment.seeds;
  if (!seeds.empty() || search.seeds.empty())
    add_seeds(search.seeds, seeds_in(seeds.empty() ? "1-5" : seeds));
  if (std::ranges::count(search.seeds, kTrialSeed) > 0)
    refuse("--seeds: {} is the seed of the trials, and the winner needs fresh ones", kTrialSeed);
  return search;
}

Search register_search(const fs::path& folder, Search search, const StopRequest& stop) {
  const auto is_recorded = [&] {
    if (!is_search(folder)) return false;
    const Search old = read_search(folder);
    if (old.space.axes != search.space.axes || old.fingerprint != search.fingerprint ||
        !differences(old.first_settings(), search.first_settings()).empty())
      refuse("another job has just begun another search in {}", folder.string());
    search.trials = std::max(search.trials, old.trials);
    add_seeds(search.seeds, old.seeds);
    return search.trials == old.trials && search.seeds == old.seeds;
  };
  if (is_recorded()) return search;
  make_folder(folder);
  Lease::hold(search_file_in(folder), stop, [&] {
    if (!is_recorded()) write_search(folder, search);
  });
  return search;
}

size_t fewest_shards_of(const Search& search) {
  size_t fewest = SIZE_MAX;
  for (const Assignments& probe : probes_of(search.space))
    fewest = std::min(fewest, resolve(search.with(probe)).settings.loop.shards);
  return fewest;
}

}  // namespace helmholtz
