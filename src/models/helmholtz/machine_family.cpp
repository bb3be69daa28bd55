#include "models/helmholtz/machine_family.h"

#include <cmath>

#include "models/baseline.h"
#include "models/helmholtz/enumeration.h"
#include "models/helmholtz/free_energy.h"
#include "models/helmholtz/machine_search.h"
#include "models/helmholtz/sweep.h"
#include "models/helmholtz/trainer.h"
#include "settings/values.h"

#define MACHINE(member) FIELD(template own<MachineSettings>().member)

namespace helmholtz {
namespace {

Algorithm algorithm_of(const Settings& s) { return s.own<MachineSettings>().algorithm; }
bool uses_adam(const Settings& s) { return s.model.optimizer.kind == Optimizer::adam; }

OptionTable machine_options() {
  const auto biases = per_layer(number(-1e3, 1e3));
  const Condition lateral{"with --lateral data or all",
                          WHEN(s.own<MachineSettings>().laterals != Laterals::none)};
  return {
      {Section::method,
       {{"algorithm",
         in_field(MACHINE(algorithm), choice<Algorithm>({"wake-sleep", "rws", "vimco"})), "rws",
         "The paper's rule, reweighted wake-sleep, or VIMCO"},
        {"samples",
         in_field(MACHINE(samples), or_auto(count(1, 100'000))),
         {"auto on a file, else 5",
          WHEN(s.edition > Edition::v0_2 && is_table(s.data.train) ? "auto" : "5")},
         "Importance samples per example; auto is 5, or up to 20 for a narrow table of mostly "
         "ordinal "
         "and real columns",
         {"to rws and vimco", WHEN(algorithm_of(s) != Algorithm::wake_sleep)}},
        {"recognition-phase",
         in_field(MACHINE(recognition_phase), choice<RecognitionPhase>({"wake", "sleep", "both"})),
         "wake",
         "When the recognition weights learn",
         {"to rws", WHEN(algorithm_of(s) == Algorithm::rws)}},
        {"thinning",
         in_field(MACHINE(thinning), yes_or_no()),
         "yes",
         "Drops samples of small weight at random, which is faster; 'no' is the algorithm as "
         "published",
         {"to rws and vimco", WHEN(algorithm_of(s) != Algorithm::wake_sleep)},
         Role::result,
         "yes"},
        {"lateral",
         in_field(MACHINE(laterals), choice<Laterals>({"none", "data", "all"})),
         "none",
         "Connects each unit to those after it in its layer: in the data, or in all layers but the "
         "top",
         {},
         Role::result,
         "none"},
        {"lateral-order",
         in_field(MACHINE(lateral_order),
                  choice<LateralOrder>({"forward", "backward", "alternate"})),
         "forward",
         "The order of the data's columns; 'alternate' goes backward for even seeds, which makes a "
         "better mixture",
         lateral, Role::result, "forward"}}},
      {Section::layers,
       {{"initial-weights", in_field(MACHINE(initial_weights), number(0, 1e3)), "1",
         "Their standard deviation times the root of the two layers' total width"},
        {"data-bias", in_field(MACHINE(data_bias), choice<DataBias>({"zero", "mean"})), "mean",
         "The data layer's first biases: zero, or those that fit the training rows' means"},
        {"hidden-bias", in_field(MACHINE(hidden_bias), biases, depth_of), "-3",
         "The hidden layers' first generative biases"},
        {"recognition-bias", in_field(MACHINE(recognition_bias), biases, depth_of), "-3",
         "Their first recognition biases"},
        {"nonnegative-every", in_field(MACHINE(nonnegative_every), count(0, kMaxSteps)), "0",
         "Sets negative generative weights into the data to zero every N steps; 0 never does"}}},
      {Section::learning,
       {{"recognition-rate",
         in_field(MACHINE(recognition_rate), or_word("same", schedule()), depth_of), "same",
         "A schedule of its own for the recognition weights"},
        {"lateral-lasso",
         in_field(MACHINE(lateral_lasso), or_auto(number(0, 1e3))),
         {"auto with adam, else 0", WHEN(uses_adam(s) ? "auto" : "0")},
         "Takes the place of --lasso for the lateral weights; auto goes by the training rows",
         lateral,
         Role::result,
         "0"},
        {"lateral-rate", in_field(MACHINE(lateral_rate), number(1e-6, 1e3)), "1",
         "The lateral weights' rate, as a multiple of their layer's", lateral, Role::result, "1"},
        {"lateral-start", in_field(MACHINE(lateral_start), count(0, kMaxSteps)), "0",
         "The step from which the data's lateral weights learn", lateral, Role::result, "0"},
        {"smoothing",
         in_field(MACHINE(smoothing), or_auto(number(0, 1e6))),
         "auto",
         "Each step shrinks the roughness of the weights into an ordinal or real column by this "
         "times the rate; auto is 0.5",
         {"to a Helmholtz machine on a file, without --binarize",
          WHEN(codes_cells(s.data) && is_table(s.data.train))},
         Role::result,
         "0"},
        {"prior-rows",
         in_field(MACHINE(prior_rows), or_auto(number(0, 1e6))),
         {"auto with adam, else 0", WHEN(uses_adam(s) ? "auto" : "0")},
         "Made-up rows of the data's overall mean, which keep a rare column's probability from 0; "
         "auto fits their number to the data, and is 0 from 1,200 rows up",
         {"to a Helmholtz machine that trains on a file", WHEN(s.data.train != kBars)},
         Role::result,
         "0"}}},
      {Section::running,
       {{"eval-samples",
         in_field(MACHINE(eval_samples), count(1, 1'000'000'000)),
         {"1 for wake-sleep on bars, else 25",
          WHEN(algorithm_of(s) == Algorithm::wake_sleep &&
                       (s.edition == Edition::v0_2 || s.data.train == kBars)
                   ? "1"
                   : "25")},
         "Samples per example in an evaluation during training. With more than 1, the likelihood "
         "picks the best parameters"}}}};
}

std::map<std::string, Default> machine_defaults() {
  return {
      {"rate",
       {"with adam 0.001 times the root of the batch",
        WHEN(uses_adam(s) ? fmt::format("{:.2g}", std::min(0.02, 0.001 * std::sqrt(s.model.batch)))
                          : "0.01")}},
      {"lasso", {"auto with adam", WHEN(uses_adam(s) ? "auto" : "0")}},
      {"eval-every",
       {"auto on a file", WHEN(s.edition > Edition::v0_2 && s.data.train != kBars
                                   ? "auto"
                                   : std::to_string(usual_eval_period(s)))}}};
}

void check_machine(const Settings& settings) {
  if (settings.model.optimizer.kind == Optimizer::natural)
    refuse("--optimizer: 'natural' is for the energy model");
  if (algorithm_of(settings) == Algorithm::vimco &&
      settings.own<MachineSettings>().samples == Auto<size_t>(1))
    refuse("--samples: vimco needs at least 2");
}

bool is_mostly_ordered(const Profile& profile) {
  if (!profile.coding) return false;
  size_t units = 0;
  for (const Column& column : profile.coding->columns)
    units += column.is_ordered() ? column.bins() - 1 : 0;
  return 2 * units > profile.coding->decisions.units();
}

// Overfitting goes by epochs, so few rows get fewer steps and units.
void size_machine_to_data(Settings& settings, const Dataset& data) {
  ModelSettings& model = settings.model;
  const size_t rows = data.profile.training_rows;
  const size_t hundred_epochs = 100 * rows / (model.batch * settings.loop.shards);
  size_t first_width = std::clamp<size_t>(padded(data.width / 2), 16, 208);
  size_t steps = rows == 0 ? 20'000 : std::clamp<size_t>(hundred_epochs / 1000, 10, 50) * 1000;
  if (settings.edition > Edition::v0_2 && rows > 0) {
    if (is_mostly_ordered(data.profile))
      first_width = std::min(first_width, padded(4 * data.profile.schema.width()));
    first_width = std::min(first_width, std::max<size_t>(32, padded(rows / 2)));
    // Without a validation split to pick the best step, the last one has to be good.
    steps = std::min(steps, 100 * (has_validation(data.settings)
                                       ? std::max<size_t>(5, divide_up(hundred_epochs, 10))
                                       : std::max<size_t>(3, divide_up(hundred_epochs, 100))));
  }
  model.steps.settle(steps);
  if (model.hidden[0].is_auto())
    model.hidden = {first_width, padded(first_width / 2), padded(first_width / 4)};
  MachineSettings& own = settings.own<MachineSettings>();
  // From so many rows on, the prior gains nothing on held-out data.
  constexpr size_t kEnoughRows = 1200;
  if (rows >= kEnoughRows) own.prior_rows.settle(0);
  own.prior_rows.settle(data.profile.coding ? 1 : likeliest_prior_rows(data.profile.means, rows));
  // Smoothing does much of the lasso's work there, and a precise value is hard to recognize.
  const bool ordered = is_mostly_ordered(data.profile);
  if (ordered) model.optimizer.lasso.settle(usual_lasso(settings, rows) / 4);
  own.samples.settle(ordered && data.width <= 1000 ? (rows < kEnoughRows ? 10 : 20) : 5);
  own.smoothing.settle(data.profile.coding ? 0.5 : 0);
  own.lateral_lasso.settle(rows == 0 ? 0 : std::min(0.3, 300 / double(rows)));
  if (own.lateral_start >= model.steps && model.optimizer.decay != Decay::none)
    refuse("--lateral-start: there are only {} steps", *model.steps);
  require_step_memory(settings, data.width, own.samples);
}

void drop_unreached_of_machine(Settings& settings) {
  MachineSettings& own = settings.own<MachineSettings>();
  if (own.nonnegative_every > settings.model.steps) own.nonnegative_every = 0;
  if (own.recognition_rate.phases.empty()) own.recognition_rate = settings.model.optimizer.rate;
  own.recognition_rate.drop_phases_from(settings.model.steps);
}

Criterion machine_criterion(const Settings& settings) {
  const size_t samples = settings.own<MachineSettings>().eval_samples;
  return {samples > 1 ? "log_likelihood" : "free_energy", samples};
}

void complete_machine_request(const Fitted& model, EvaluationRequest& request) {
  if (request.annealing_steps > 0) refuse("--annealing-steps applies only to the energy model");
  request.exact = request.exact || Enumeration::is_cheap(machine_in(model.parameters));
}

Examples draw_fantasies(const Fitted& model, size_t count, Stream& stream) {
  Sweep sweep;
  const Machine machine = machine_of(model);
  BitMatrix fantasies(count, machine.width(0));
  for (size_t first = 0; first < count; first += kSweepRows) {
    sweep.dream(machine, std::min(kSweepRows, count - first), stream);
    const ConstBits drawn = sweep[0].states;
    std::copy_n(drawn.data, drawn.rows * drawn.stride, fantasies[first]);
  }
  return {.bits = std::move(fantasies)};
}

// A unit matters if it moves the logits below it by a quarter.
LayerUnits machine_units(const Fitted& model, size_t layer) {
  LayerUnits units{Matrix(weights_of(machine_in(model.parameters).generative[layer - 1]))};
  for (size_t unit = 0; unit < units.weights.rows(); ++unit)
    units.gains.push_back(4 * length_of(units.weights.view().row(unit)));
  return units;
}

}  // namespace

const Family& machine_family() {
  static const Family kFamily{.name = "helmholtz",
                              .title = "the Helmholtz machine",
                              .input = Input::bits,
                              .figures = {{"free_energy", {Better::lower}},
                                          {"free_energy_stderr", {Better::lower}},
                                          {"sleep_objective", {Better::lower}},
                                          {"log_likelihood", {Better::higher, true}},
                                          {"log_likelihood_stderr", {Better::lower, true}},
                                          {"log_likelihood_shortfall", {Better::lower, true}},
                                          {"exact_log_likelihood", {Better::higher}},
                                          {"effective_samples", {Better::higher, true}},
                                          {"bars_found", {Better::higher}},
                                          {"structure_found", {Better::higher}}},
                              .options = machine_options(),
                              .defaults = machine_defaults(),
                              .fixed_at_birth = {"initial-weights", "data-bias", "hidden-bias",
                                                 "recognition-bias", "lateral-order"},
                              .rates_above_top = 1,  // for the top layer's bias
                              .usual_depth = [](const Settings&) { return size_t{3}; },
                              .check = check_machine,
                              .choose_from_data = size_machine_to_data,
                              .drop_unreached = drop_unreached_of_machine,
                              .advise_search = advise_machine_search,
                              .shorten = shorten_machine_schedules,
                              .arrays =
                                  [](const Settings& s, size_t inputs) {
                                    const MachineSettings& own = s.own<MachineSettings>();
                                    return machine_arrays(inputs, s.model.widths(), own.laterals,
                                                          own.lateral_order);
                                  },
                              .make_trainer = make_machine_trainer,
                              .criterion = machine_criterion,
                              .plan_evaluation = plan_machine_evaluation,
                              .complete_request = complete_machine_request,
                              .likelihoods = machine_likelihoods,
                              .sample = draw_fantasies,
                              .recognizer = machine_recognizer,
                              .units = machine_units,
                              .pictures = machine_pictures,
                              .belief_net = machine_of};
  return kFamily;
}

}  // namespace helmholtz
