// A family of models, as the rest of the program sees it. A new one is a folder beside helmholtz/
// and energy/ that fills in this struct, and an entry in `families`.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "data/dataset.h"
#include "models/fitted.h"
#include "models/search_advice.h"
#include "settings/option.h"

namespace helmholtz {

// Trains one model on one dataset. The settings and the dataset must outlive it. Whatever a later
// step depends on is in the State; a Trainer itself holds only scratch space.
class Trainer {
 public:
  virtual ~Trainer() = default;

  // Gives the family's arrays, which are zero, their first values.
  virtual void initialize(State& state) const = 0;

  // Takes `count` steps on one of this rank's shards, the first of them being number `step`.
  virtual void advance(State& state, size_t shard, uint64_t step, uint64_t count) = 0;

  // Refuses parameters from which the stage that starts at `step` cannot go on.
  virtual void check_stage(const State& /*state*/, uint64_t /*step*/) const {}
};

// How a run is measured during training.
struct Criterion {
  std::string figure;  // that picks the best parameters
  size_t samples = 1;  // as an EvaluationRequest takes them
  // If it is not 0, evaluations on the way take so many, and give a `figure` that is only a bound.
  // Those at the end go on towards convergence, and give the `final_figure`.
  size_t annealing_steps = 0;
  std::string final_figure = figure;
};

template <class T>
struct Connections;

// A member that has a value here may be left out.
struct Family {
  std::string name;   // as --model takes it
  std::string title;  // as in "applies only to the energy model"
  Input input = Input::bits;
  std::map<std::string, FigureKind> figures;  // one that is not here is better in no direction

  // Settings.
  OptionTable options = {};
  std::map<std::string, Default> defaults = {};  // for common options, where its own differ
  // Its options that give the parameters their first values or their meaning, and so cannot be
  // changed by a run that starts from another.
  std::vector<std::string> fixed_at_birth = {};
  size_t rates_above_top = 0;  // values of --rate beyond one for each layer
  size_t (*usual_depth)(const Settings&) = [](const Settings&) { return size_t{1}; };
  void (*check)(const Settings&) = [](const Settings&) {};  // refuses what makes no sense for it
  // Settles the widths, the steps and its own Auto settings, and refuses what does not fit the
  // data.
  void (*choose_from_data)(Settings&, const Dataset&);
  // Resets its own settings that cannot matter in so few steps, for telling variants apart.
  void (*drop_unreached)(Settings&) = [](Settings&) {};
  SearchAdvice (*advise_search)(const SearchQuestion&) = advise_on_rate;
  // Divides its own settings that name a step, for a search's shorter rounds.
  void (*shorten)(Settings&, uint64_t factor) = [](Settings&, uint64_t) {};

  // Training.
  std::vector<Array> (*arrays)(const Settings&, size_t inputs);
  std::unique_ptr<Trainer> (*make_trainer)(const Settings&, const Dataset&);
  // The steps at which a new stage starts, from parameters that all shards must share.
  std::vector<uint64_t> (*stage_starts)(const Settings&) = [](const Settings&) {
    return std::vector<uint64_t>();
  };
  Criterion (*criterion)(const Settings&);

  // Using a model. Callers go through Fitted.
  Evaluation (*plan_evaluation)(const Fitted&, const Examples&, const EvaluationRequest&);
  // Fills in what a user's request leaves open, and refuses its parts that are for another family.
  void (*complete_request)(const Fitted&, EvaluationRequest&) =
      [](const Fitted&, EvaluationRequest& request) { request.samples.settle(1); };
  LikelihoodMeter (*likelihoods)(const Fitted&,
                                 Auto<size_t> samples) = nullptr;  // for a mixture of seeds
  Examples (*sample)(const Fitted&, size_t count, Stream&);        // as the model takes them
  // The request's layer is settled. Nothing for an output that the family does not have.
  std::optional<Recognizer> (*recognizer)(const Fitted&, const RecognitionRequest&) = nullptr;
  LayerUnits (*units)(const Fitted&,
                      size_t layer) = nullptr;  // a report's portrait needs these two
  std::vector<Picture> (*pictures)(const Fitted&, const LiveUnits&) = nullptr;
  Connections<const float> (*belief_net)(const Fitted&) =
      nullptr;  // for the codec, and for filling gaps
};

// Those that the program knows. `use_families` changes the list.
std::vector<const Family*>& families();

FigureKind kind_of(const std::string& figure);
inline Criterion criterion_of(const Settings& settings) {
  return settings.family->criterion(settings);
}

// With nothing left Auto but --checkpoint-every. It refuses a model that does not fit the data or
// the machine.
Settings resolve_from_data(Settings settings, const Dataset& data);

uint64_t usual_eval_period(const Settings& settings);
double usual_lasso(const Settings& settings, size_t rows);
void require_step_memory(const Settings& settings, size_t width, size_t samples);

// The arrays of a model of rows of this width, all zero. A model of reals has its whitening first.
State blank_state(const Settings& settings, size_t width, size_t moments);

// What a new run starts from.
State initial_state(const Trainer& trainer, const Settings& settings, const Dataset& data);

}  // namespace helmholtz
