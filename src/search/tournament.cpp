#include "search/tournament.h"

#include <cmath>

namespace helmholtz {
namespace {

std::optional<size_t> round_before(size_t trials, size_t round) {
  while (round-- > 0) {
    if (entrants_of(trials, round) > 0) return round;
  }
  return std::nullopt;
}

std::optional<double> cost_in_file(const fs::path& path) {
  if (!file_exists(path)) return std::nullopt;
  try {
    const RunFile file(path);
    const Status status = file.header().status;
    if (!has_ended(status)) return std::nullopt;
    if (status == Status::diverged) return INFINITY;
    const std::string figure = criterion_of(file.identity().settings).figure;
    const double cost = kind_of(figure).as_cost(value_of(file.results()["valid"], figure));
    return std::isnan(cost) ? INFINITY : cost;
  } catch (const InputError&) {
    return std::nullopt;  // `train` will mend it, or say why not
  }
}

}  // namespace

size_t entrants_of(size_t trials, size_t round) {
  size_t count = trials;
  for (size_t r = 0; r < round && count > kGroupSize; ++r) count = divide_up(count, kGroupSize);
  return round == kLastRound || count > kGroupSize ? count : 0;
}

std::vector<Heat> heats_of(size_t trials) {
  std::vector<Heat> heats;
  for (size_t round = kRounds; round-- > 0;) {
    for (size_t place = 0; place < entrants_of(trials, round); ++place)
      heats.push_back({round, place});
  }
  return heats;
}

Settings heat_settings(const Search& search, const Assignments& values, size_t round) {
  Assignments all = search.with(values);
  all.erase("test");
  all.erase("snapshot-every");
  Settings settings = resolve(all).settings;
  settings.model.seed = kTrialSeed;
  for (; round < kLastRound; ++round) {
    settings.model.steps = divide_up(settings.model.steps, kGroupSize);
    settings.model.optimizer.rate.shorten(kGroupSize);
    settings.model.optimizer.rate.multiply(search.rate_boost);
    settings.family->shorten(settings, kGroupSize);
  }
  return settings;
}

fs::path Tournament::folder_of(size_t trial, size_t round) const {
  return trial_folder(folder, trial) / fmt::format("round-{}", round + 1);
}

const Assignments* Tournament::values_of(size_t trial) {
  if (!values_.contains(trial)) {
    const fs::path path = trial_file_in(folder, trial);
    if (!file_exists(path)) return nullptr;
    values_[trial] = parse_ini(read_file(path), path.string()).given;
  }
  return &values_.at(trial);
}

std::optional<size_t> Tournament::trial_in(Heat heat) {
  const std::optional<size_t> before = round_before(search.trials, heat.round);
  if (!before) return heat.place;
  const size_t first = heat.place * kGroupSize;
  const auto place =
      best_place(*before, first, std::min(kGroupSize, entrants_of(search.trials, *before) - first));
  return place ? trial_in({*before, *place}) : std::nullopt;
}

std::optional<double> Tournament::cost_of(Heat heat) {
  if (costs_.contains(heat)) return costs_.at(heat);
  const std::optional<size_t> trial = trial_in(heat);
  if (!trial || values_of(*trial) == nullptr) return std::nullopt;
  const std::optional<double> cost = cost_in_file(run_file_in(folder_of(*trial, heat.round)));
  if (cost) costs_[heat] = *cost;
  return cost;
}

std::optional<Heat> Tournament::winner() {
  std::pair<double, Heat> best{INFINITY, {kLastRound, 0}};
  for (const Heat heat : heats_of(search.trials)) {
    const std::optional<double> cost = cost_of(heat);
    if (!cost) return std::nullopt;
    if (heat.round == kLastRound || search.advised.contains("steps"))
      best = std::min(best, {*cost, heat});
  }
  return best.second;
}

Assignments Tournament::values_in(Heat heat) {
  Assignments values = *values_of(trial_in(heat).value());
  const Assignments whole = describe(heat_settings(search, values, kLastRound));
  for (const auto& [name, value] : describe(heat_settings(search, values, heat.round))) {
    if (name == "steps" || value != whole.at(name)) values[name] = value;
  }
  return values;
}

std::optional<size_t> Tournament::best_place(size_t round, size_t first, size_t count) {
  std::pair<double, size_t> best{INFINITY, first};
  for (size_t place = first; place < first + count; ++place) {
    const std::optional<double> cost = cost_of({round, place});
    if (!cost) return std::nullopt;
    best = std::min(best, {*cost, place});
  }
  return best.second;
}

}  // namespace helmholtz
