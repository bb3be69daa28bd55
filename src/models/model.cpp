#include "models/model.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/limits.h"
#include "models/energy/likelihood.h"
#include "models/energy/trainer.h"
#include "models/helmholtz/free_energy.h"
#include "models/helmholtz/independent_bits.h"
#include "models/helmholtz/trainer.h"
#include "models/optimizer.h"

namespace helmholtz {

std::vector<Array> model_arrays(const ModelSettings& settings, const DataSettings& data,
                                size_t width) {
  if (settings.family == Family::energy)
    return hierarchy_arrays(width, data.dimensions, settings.hidden);
  return machine_arrays(width, settings.hidden);
}

void check_model(const ModelSettings& settings, const Dataset& data) {
  if (settings.family == Family::energy) check_hierarchy(settings, data.settings.dimensions);
  if (settings.helmholtz.algorithm == Algorithm::vimco && settings.helmholtz.samples < 2) {
    refuse("--samples: vimco needs at least 2");
  }
  // Beside its shards a rank holds the last average, the best parameters and a file being written.
  const double state = State::bytes_needed(model_arrays(settings, data.settings, data.width),
                                           moments_of(settings.optimizer.kind));
  require_working_memory(state * double(data.range.count + 4),
                         "a model of these --hidden widths and --shards");
  const double units =
      std::reduce(settings.hidden.begin(), settings.hidden.end(), double(data.width));
  require_working_memory(16 * units * double(settings.batch) * double(settings.helmholtz.samples),
                         "a step of this --batch and --samples");
}

std::unique_ptr<Model> make_model(const ModelSettings& settings, const Dataset& data) {
  check_model(settings, data);
  if (settings.family == Family::energy) return make_energy_trainer(settings, data);
  return make_machine_trainer(settings, data);
}

// Overfitting goes by epochs, so few rows get fewer steps and units, and a stronger lasso.
void choose_from_data(ModelSettings& settings, Edition edition, const Dataset& data) {
  if (settings.family == Family::energy) {
    const size_t first_stage = is_photographs(data.settings.train) ? 8000 : 6000;
    std::ranges::replace(settings.hidden, 0, data.settings.dimensions);
    if (settings.steps == 0) settings.steps = first_stage + 5000 * (settings.hidden.size() - 1);
  }
  const size_t rows = data.profile.training_rows;
  const bool minds_few_rows = edition > Edition::v0_2 && rows > 0;
  if (settings.hidden.front() == 0) {
    size_t first = std::clamp<size_t>(padded(data.width / 2), 16, 208);
    if (minds_few_rows) first = std::min(first, std::max<size_t>(32, padded(rows / 2)));
    settings.hidden = {first, padded(first / 2), padded(first / 4)};
  }
  if (double& lasso = settings.optimizer.lasso; lasso < 0) {
    const double most = minds_few_rows ? std::max(0.06, 2 / std::sqrt(rows)) : 0.06;
    lasso = rows == 0 ? 0 : std::min(most, 100 / double(rows));
  }
  if (double& count = settings.helmholtz.prior_rows; count < 0)
    count = likeliest_prior_rows(data.profile.means, rows);
  if (settings.steps == 0) {
    const size_t hundred_epochs = 100 * rows / (settings.batch * data.range.total);
    settings.steps = rows == 0 ? 20'000 : std::clamp<size_t>(hundred_epochs / 1000, 10, 50) * 1000;
    // Without a validation split to pick the best step, the last one has to be good.
    const size_t hundreds = has_validation(data.settings)
                                ? std::max<size_t>(5, divide_up(hundred_epochs, 10))
                                : std::max<size_t>(3, divide_up(hundred_epochs, 100));
    if (minds_few_rows) settings.steps = std::min(settings.steps, 100 * hundreds);
  }
}

// Every 25 epochs, in steps of 25.
uint64_t usual_eval_period(const ModelSettings& settings, const Dataset& data) {
  const size_t epoch = data.profile.training_rows / (settings.batch * data.range.total);
  return std::clamp<uint64_t>(25 * epoch, 25, settings.batch == 1 ? 10'000 : 1000);
}

double baseline_log_likelihood(const ModelSettings& settings, const Profile& profile,
                               const Examples& examples, size_t rows) {
  double offset = 0;
  for (size_t r = 0; r < rows; ++r) offset += examples.cost_offset(r) / double(rows);
  if (settings.family == Family::energy)
    return gaussian_log_likelihood(examples.values.view().slice(0, rows)) - offset;
  return independent_log_likelihood(profile.means, profile.training_rows,
                                    examples.bits.view().slice(0, rows)) -
         offset * std::numbers::ln2;
}

Evaluation plan_evaluation(const ModelSettings& settings, const DataSettings& data,
                           const State& parameters, const Examples& examples,
                           const EvaluationRequest& request) {
  if (settings.family == Family::energy) {
    return plan_energy_evaluation(hierarchy_in(parameters, settings),
                                  whitening_in(parameters, data), data.seed, examples, request);
  }
  return plan_machine_evaluation(machine_in(parameters), data, examples, request);
}

std::string criterion(const ModelSettings& settings) {
  if (settings.family == Family::energy) return "score_matching_loss";
  return settings.helmholtz.eval_samples > 1 ? "log_likelihood" : "free_energy";
}

}  // namespace helmholtz
