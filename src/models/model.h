#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/state.h"
#include "data/dataset.h"
#include "models/evaluation.h"
#include "models/model_settings.h"

namespace helmholtz {

// Trains one model on one dataset, both of which must outlive it. Whatever a later step depends on
// is in the State; a Model itself holds only scratch space.
class Model {
 public:
  virtual ~Model() = default;

  virtual State initial_state() const = 0;

  // Takes `count` steps on one of this rank's shards, the first of them being number `step`.
  virtual void advance(State& state, size_t shard, uint64_t step, uint64_t count) = 0;

  // The steps at which a new stage starts, from parameters that all shards must share.
  virtual std::vector<uint64_t> stage_starts() const { return {}; }

  // Refuses parameters from which the stage that starts at `step` cannot go on.
  virtual void check_stage(const State& /*state*/, uint64_t /*step*/) const {}
};

// Both refuse settings that do not fit the data or the machine.
void check_model(const ModelSettings& settings, const Dataset& data);
std::unique_ptr<Model> make_model(const ModelSettings& settings, const Dataset& data);

// Fills in the widths, the number of steps and the penalties, where they were left open.
void choose_from_data(ModelSettings& settings, Edition edition, const Dataset& data);
uint64_t usual_eval_period(const ModelSettings& settings, const Dataset& data);

// Of the first `rows` examples, in nats, under the plainest model of the training rows.
double baseline_log_likelihood(const ModelSettings& settings, const Profile& profile,
                               const Examples& examples, size_t rows);

std::vector<Array> model_arrays(const ModelSettings& settings, const DataSettings& data,
                                size_t width);

// For the energy model, `examples` have been whitened.
Evaluation plan_evaluation(const ModelSettings& settings, const DataSettings& data,
                           const State& parameters, const Examples& examples,
                           const EvaluationRequest& request);

// The figure that picks the best parameters.
std::string criterion(const ModelSettings& settings);

}  // namespace helmholtz
