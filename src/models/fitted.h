// A model with its parameters, of any family. The training loop, the commands, the report and the
// library all use a model through this.
#pragma once

#include <functional>
#include <optional>

#include "core/state.h"
#include "data/profile.h"
#include "models/evaluation.h"
#include "settings/settings.h"

namespace helmholtz {

// What `recognize` is asked for.
struct RecognitionRequest {
  std::string output = "activities";
  Auto<size_t> layer;  // from 1
  Auto<size_t> samples;

  size_t samples_or_usual() const { return samples.is_auto() ? 64 : *samples; }
};

// Gives one row for each example. Examples that are to be binarized by chance may be given as their
// probabilities, and the result is then a mean over binarizations.
struct Recognizer {
  size_t width;
  std::function<Examples(const Examples&)> apply;
  bool takes_samples = false;
  bool gives_data = false;  // bits with the data's columns, and not other real numbers
};

// Gives the likelihood of each of a block of examples.
using LikelihoodMeter = std::function<std::vector<RowLikelihood>(const Examples&)>;

// One hidden layer's units, for comparing them and telling the live ones from the dead.
struct LayerUnits {
  Matrix weights;  // [units, inputs]: what each stands for
  // A unit is live if its activity's standard deviation, times its gain, is at least 1.
  std::vector<double> gains;
  bool either_sign = false;  // whether a unit means the same with its weights negated
};

struct Picture {
  std::string name;
  Matrix grey;     // from 0, black, to 1
  Matrix numbers;  // that it shows
  std::string caption;
};

// For each hidden layer its live units, most active first.
using LiveUnits = std::vector<std::vector<size_t>>;

// It only refers to its three parts, and so does all that it returns. Examples are as the model
// takes them, which is after `prepare_held_out`.
struct Fitted {
  const Settings& settings;
  const Profile& profile;
  const State& parameters;

  Evaluation plan_evaluation(const Examples& examples, const EvaluationRequest& request) const;

  // In the data's own units. Each `block` of a seed has its own random numbers.
  Examples sample(size_t count, uint64_t seed, uint64_t block) const;

  // It refuses an output that the family lacks, and a part of the request that would have no
  // effect.
  Recognizer recognizer(const RecognitionRequest& request) const;

  // The first layer's units as directions in the data's own space, one a row.
  Matrix features() const;
};

// Rows are sampled and recognized so many at a time, and the random numbers depend on that.
constexpr size_t kSampleBlockRows = 256;
size_t recognition_block_rows(const Recognizer& recognizer);

}  // namespace helmholtz
