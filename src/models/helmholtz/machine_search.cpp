#include "models/helmholtz/machine_search.h"

#include <cmath>

#include "models/helmholtz/laterals.h"
#include "models/helmholtz/machine_settings.h"
#include "settings/values.h"

namespace helmholtz {
namespace {

constexpr size_t kSamplesInSearch = 10;
constexpr double kLongestTrialSeconds = 21;  // a winner may take twice that, for each seed

// A sample's pass through the machine costs by its units, and an update by the weights.
double pass_seconds(const Settings& settings, size_t width) {
  auto units = double(width + 100);
  const double products = settings.own<MachineSettings>().laterals == Laterals::all ? 3 : 2;
  for (const size_t hidden : settings.model.widths()) units += products * double(hidden);
  return 0.75e-9 * units;
}

double step_seconds(const Settings& settings, size_t width) {
  const MachineSettings& own = settings.own<MachineSettings>();
  const size_t passes = own.algorithm == Algorithm::wake_sleep ? 2 : *own.samples;
  const double weights =
      double(width) * double(settings.model.hidden[0] +
                             (own.laterals == Laterals::none ? 0 : lateral_group_size(width) / 2));
  return double(settings.loop.shards) *
         (double(settings.model.batch * passes) * pass_seconds(settings, width) + 1e-9 * weights);
}

// The penalties matter most, since nearly every table is small enough to be overfitted. Their best
// values follow the rows only loosely, and lie above the defaults more often than below.
void advise_penalties(const Settings& settings, size_t rows, SearchAdvice& advice) {
  const double lasso = 2.5 * settings.model.optimizer.lasso;
  const double by_rows = std::min(0.3, 300 / double(rows));
  if (lasso > 0) {
    advice.space.push_back(logarithmic_axis("lasso", lasso / 6, lasso * 5));
    advice.start["lasso"] = in_two_digits(lasso);
  }
  advice.space.push_back(
      logarithmic_axis("lateral-lasso", std::min(0.02, by_rows / 2), std::max(0.4, 3 * by_rows)));
  advice.start["lateral-lasso"] = in_two_digits(std::sqrt(0.12 * by_rows));
}

// Changes the `settings` to those of the first trial, as far as they bear on its cost.
void advise_space(const SearchQuestion& question, Settings& settings, SearchAdvice& advice) {
  const size_t rows = question.data.profile.training_rows;
  const size_t width = question.data.width;
  const auto advise = [&](auto& into, const char* name, const std::string& value) {
    return !question.given.contains(name) && into.emplace(name, value).second;
  };
  MachineSettings& own = settings.own<MachineSettings>();
  advice.space.insert(advice.space.end(), {"hidden=32-16,64-32,128-32,208-64,256-128-64",
                                           "lateral=none,data,all", "lateral-rate=log:0.02:2"});
  const char* hidden = width < 32 || (rows > 0 && rows < 500) ? "32-16"
                       : width < 64                           ? "64-32"
                                                              : "128-32";
  if (advise(advice.start, "hidden", hidden)) {
    const std::vector<size_t> layers = widths().read(hidden);
    settings.model.hidden.assign(layers.begin(), layers.end());
  }
  if (advise(advice.start, "lateral", "all")) own.laterals = Laterals::all;
  advice.start["lateral-rate"] = "0.4";
  if (!question.given.contains("rate")) advice.rate_boost = 1.5;
  advise(advice.settings, "lateral-order", "alternate");
  const size_t samples = std::max(kSamplesInSearch, *own.samples);
  if (advise(advice.settings, "samples", std::to_string(samples))) own.samples = samples;
  if (rows > 0 && settings.model.optimizer.kind == Optimizer::adam)
    advise_penalties(settings, rows, advice);

  const size_t epoch = rows == 0 ? kMaxSteps : rows / (settings.model.batch * settings.loop.shards);
  const size_t useful = std::max<size_t>(200 * epoch, 4500);
  const size_t affordable =
      std::max<size_t>(size_t(kLongestTrialSeconds / step_seconds(settings, width)), 900);
  const size_t steps = divide_up(std::min({*settings.model.steps, useful, affordable}), 90) * 90;
  if (advise(advice.settings, "steps", std::to_string(steps))) settings.model.steps = steps;
}

}  // namespace

void shorten_machine_schedules(Settings& settings, uint64_t factor) {
  MachineSettings& own = settings.own<MachineSettings>();
  own.lateral_start /= factor;
  own.recognition_rate.shorten(factor);
}

SearchAdvice advise_machine_search(const SearchQuestion& question) {
  SearchAdvice advice = advise_on_rate(question);
  Settings settings = question.settings;
  if (question.wants_space) advise_space(question, settings, advice);
  advice.step_seconds = step_seconds(settings, question.data.width);

  // Few samples would favour the models whose bound is tight over those that are good. They may
  // cost about a fifth of a trial in the first round.
  constexpr size_t kMostGeneratedRows = 10'000;
  const bool generates = validates_on_generator(settings.data);
  if (generates) advice.settings["final-examples"] = std::to_string(kMostGeneratedRows);
  const double sample_seconds =
      double(generates ? kMostGeneratedRows : question.data.valid.count()) *
      pass_seconds(settings, question.data.width) / 2;
  const double first_round = advice.step_seconds * double(settings.model.steps) / 9;
  const size_t samples = 25 * size_t(std::clamp(first_round / 5 / sample_seconds / 25, 1.0, 8.0));
  advice.settings["eval-samples"] = std::to_string(samples);
  advice.settings["eval-examples"] = "1000";
  advice.settings["eval-every"] = std::to_string(divide_up(settings.model.steps, 9));
  advice.run_seconds = 0.02 + sample_seconds * double(samples);
  return advice;
}

}  // namespace helmholtz
