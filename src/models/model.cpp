#include "models/model.h"

#include <cmath>
#include <numeric>

#include "core/limits.h"
#include "models/energy/likelihood.h"
#include "models/energy/trainer.h"
#include "models/helmholtz/free_energy.h"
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
  require_memory(state * double(data.range.count + 4),
                 "a model of these --hidden widths and --shards");
  const double units =
      std::reduce(settings.hidden.begin(), settings.hidden.end(), double(data.width));
  require_memory(16 * units * double(settings.batch) * double(settings.helmholtz.samples),
                 "a step of this --batch and --samples");
}

std::unique_ptr<Model> make_model(const ModelSettings& settings, const Dataset& data) {
  check_model(settings, data);
  if (settings.family == Family::energy) return make_energy_trainer(settings, data);
  return make_machine_trainer(settings, data);
}

void choose_from_data(ModelSettings& settings, const Dataset& data) {
  if (settings.family == Family::energy) {
    const size_t first_stage = is_photographs(data.settings.train) ? 8000 : 6000;
    std::ranges::replace(settings.hidden, 0, data.settings.dimensions);
    if (settings.steps == 0) settings.steps = first_stage + 5000 * (settings.hidden.size() - 1);
  }
  if (settings.hidden.front() == 0) {
    const size_t first = std::clamp<size_t>(padded(data.width / 2), 16, 208);
    settings.hidden = {first, padded(first / 2), padded(first / 4)};
  }
  if (double& lasso = settings.optimizer.lasso; lasso < 0) {
    lasso = data.training_rows == 0 ? 0 : std::min(0.06, 100 / double(data.training_rows));
  }
  if (settings.steps == 0) {
    constexpr size_t kEpochs = 100;
    const size_t steps = kEpochs * data.training_rows / (settings.batch * data.range.total);
    settings.steps =
        data.training_rows == 0 ? 20'000 : std::clamp<size_t>(steps / 1000, 10, 50) * 1000;
  }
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
