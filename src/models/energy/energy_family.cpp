#include "models/energy/energy_family.h"

#include "models/energy/annealing.h"
#include "models/energy/energy_search.h"
#include "models/energy/landscape.h"
#include "models/energy/likelihood.h"
#include "models/energy/maximum_likelihood.h"
#include "settings/values.h"

#define ENERGY(member) FIELD(template own<EnergySettings>().member)

namespace helmholtz {
namespace {

bool is_greedy(const Settings& s) { return energy_of(s).training == Training::greedy; }
bool is_on_patches(const Settings& s) { return is_photographs(s.data.train); }
bool fits_a_table(const Settings& s) { return fits_likelihood(s) && !is_on_patches(s); }
bool starts_with_asinh(const Settings& s) {
  return energy_of(s).nonlinearity[0] == Nonlinearity::asinh;
}

Codec<Constraint> constraint() {
  const auto kinds = choice<Constraint::Kind>({"none", "norm", "sum", "orthogonal"});
  return {"KIND:X",
          [kinds](std::string_view text) {
            const std::vector<std::string> parts = split(text, ":");
            const Constraint::Kind kind = kinds.read(parts[0]);
            const bool bounded = kind != Constraint::Kind::none;
            if (parts.size() != (bounded ? 2 : 1)) {
              refuse("'{}' is not a constraint such as norm:2 or none", excerpt(text));
            }
            return Constraint{kind, bounded ? number(1e-6, 1e6).read(parts[1]) : 0};
          },
          [kinds](const Constraint& value) {
            return kinds.write(value.kind) +
                   (value.bound > 0 ? fmt::format(":{}", value.bound) : "");
          }};
}

std::string usual_constraints(const Settings& s) {
  const PerLayer<Nonlinearity>& kinds = energy_of(s).nonlinearity;
  std::vector<std::string_view> list;
  for (size_t l = 0; l < s.model.depth(); ++l) {
    const bool pools =
        l > 0 && kinds[l - 1] == Nonlinearity::student_t && kinds[l] == Nonlinearity::asinh;
    const bool carried = is_greedy(s) && l + 1 < s.model.depth();
    list.emplace_back(fits_likelihood(s) && !carried ? "none"
                      : carried                      ? "orthogonal:2"
                                                     : (pools ? "sum:3" : "norm:2"));
  }
  return fmt::format("{}", fmt::join(list, "/"));
}

std::string usual_energy_rate(const Settings& s) {
  if (s.model.optimizer.kind == Optimizer::momentum) return "0.001";
  if (fits_likelihood(s)) return is_on_patches(s) ? "0.003" : "0.01";
  const bool pools =
      s.model.depth() > 1 && energy_of(s).constraint[1].kind == Constraint::Kind::sum;
  return fmt::format("{}/{}", is_on_patches(s) ? 0.01 : 0.005, pools ? 0.002 : 0.005);
}

OptionTable energy_options() {
  const Condition on_tables{"to the energy model on a table", WHEN(!is_on_patches(s))};
  return {
      {Section::method,
       {{"training", in_field(ENERGY(training), choice<Training>({"joint", "frozen", "greedy"})),
         "joint",
         "All layers at once, each on the frozen ones below, or each in its own input's space"},
        {"objective",
         in_field(ENERGY(objective), choice<Objective>({"score-matching", "likelihood"})),
         {"likelihood for joint training on a table, else score-matching",
          WHEN(energy_of(s).training == Training::joint && !is_on_patches(s) ? "likelihood"
                                                                             : "score-matching")},
         "The slides' loss, or maximum likelihood by persistent chains",
         {},
         Role::result,
         "score-matching"},
        {"dequantize",
         in_field(FIELD(data.dequantize), yes_or_no()),
         {"yes for the likelihood", WHEN(fits_likelihood(s) ? "yes" : "no")},
         "Spreads each value of a rounded column over its step",
         on_tables,
         Role::result,
         "no"},
        {"warp",
         in_field(FIELD(data.warp), or_auto(choice<Warping>({"none", "smooth", "quantiles"}))),
         {"auto for the likelihood, else none", WHEN(fits_likelihood(s) ? "auto" : "none")},
         "Makes each column about Gaussian before whitening; auto does where Gaussians then fit "
         "better",
         on_tables,
         Role::result,
         "none"},
        {"shrinkage",
         in_field(FIELD(data.shrinkage), or_auto(number(0, 1))),
         {"auto for the likelihood, else 0", WHEN(fits_likelihood(s) ? "auto" : "0")},
         "The share that whitening takes off the correlations; auto cross-validates it",
         on_tables,
         Role::result,
         "0"}}},
      {Section::layers,
       {{"nonlinearity",
         in_field(ENERGY(nonlinearity), per_layer(choice<Nonlinearity>({"student-t", "asinh"})),
                  depth_of),
         {"student-t/asinh; asinh for greedy training",
          WHEN(is_greedy(s) ? "asinh" : "student-t/asinh")},
         "Of each layer"},
        {"constraint",
         in_field(ENERGY(constraint), per_layer(constraint()), depth_of),
         {"none for the likelihood, sum:3 for asinh on student-t, orthogonal:2 under a "
          "greedy layer, else norm:2",
          usual_constraints},
         "On each unit's weights: none, norm:X, sum:X (also non-negative) or orthogonal:X"},
        {"epsilon",
         in_field(ENERGY(epsilon), number(0, 1e3)),
         {"0.5 under asinh or for the likelihood on a table, else 0.05 for patches and 0.001 for "
          "tables",
          WHEN(starts_with_asinh(s) || fits_a_table(s) ? "0.5"
                                                       : (is_on_patches(s) ? "0.05" : "0.001"))},
         "The factor on the squared input in the energy"},
        {"learn-epsilon",
         in_field(ENERGY(learn_epsilon), yes_or_no()),
         {"yes under asinh or for the likelihood, unless it is 0",
          WHEN(starts_with_asinh(s) || (fits_likelihood(s) && energy_of(s).epsilon > 0) ? "yes"
                                                                                        : "no")},
         "Whether epsilon is learned with the first layer"}}},
      {Section::learning,
       {{"probes",
         in_field(ENERGY(probes), or_word("exact", count(1, 1000))),
         "1",
         "Random directions per example for the sliced loss, or 'exact'",
         {"to score matching in deep energy models that are not greedy",
          WHEN(s.model.depth() > 1 && !is_greedy(s) && !fits_likelihood(s))}}}}};
}

// Few rows for their dimensions leave little to learn beyond one Gaussian, and get few steps.
void size_for_a_table(Settings& settings, size_t rows) {
  ModelSettings& model = settings.model;
  const size_t dimensions = settings.data.dimensions;
  if (model.hidden[0].is_auto())
    model.hidden = {std::max<size_t>(64, padded(2 * dimensions)), size_t{32}};
  const double weights = double(dimensions * model.hidden[0]) +
                         (model.depth() > 1 ? double(model.hidden[0] * model.hidden[1]) : 0);
  const double affordable = 4e10 / (double(model.batch) * (weights + 1000));
  // A handful of validation rows could not tell when it has begun to overfit.
  const double caution = std::pow(std::min(1.0, double(rows) / 300), 2);
  const double useful = 100 * caution * double(rows) / double(dimensions * settings.loop.shards);
  const auto twentieth = size_t(std::min(affordable, useful)) / 20;
  const size_t period = twentieth < 10 ? std::max<size_t>(1, twentieth) : twentieth / 10 * 10;
  model.steps.settle(20 * period);
  settings.loop.eval_every.settle(period);
}

void size_hierarchy_to_data(Settings& settings, const Dataset& data) {
  if (fits_a_table(settings)) size_for_a_table(settings, data.profile.training_rows);
  for (Auto<size_t>& width : settings.model.hidden) width.settle(settings.data.dimensions);
  settings.model.steps.settle((is_on_patches(settings) ? 8000 : 6000) +
                              5000 * (settings.model.depth() - 1));
  check_hierarchy(settings);
  require_step_memory(settings, data.width, 1);
}

std::vector<Array> energy_arrays(const Settings& settings, size_t dimensions) {
  std::vector<Array> arrays = hierarchy_arrays(dimensions, settings.model.widths());
  if (fits_likelihood(settings))
    std::ranges::copy(chain_arrays(settings.model.batch, dimensions), std::back_inserter(arrays));
  return arrays;
}

// A short annealing errs towards a higher likelihood where the model is worst, so its lower bound
// chooses.
Criterion energy_criterion(const Settings& settings) {
  return fits_likelihood(settings) ? Criterion{"log_likelihood_low", 64, 250, "log_likelihood"}
                                   : Criterion{"score_matching_loss"};
}

void complete_energy_request(const Fitted& /*model*/, EvaluationRequest& request) {
  if (request.exact) refuse("--exact applies only to the Helmholtz machine");
  request.samples.settle(256);
}

Examples draw_by_annealing(const Fitted& model, size_t count, Stream& stream) {
  return {.values = draw_from_model(hierarchy_in(model.parameters, model.settings), count, stream)};
}

// activities: each unit's output. energy: in nats. log-likelihood: minus the energy, less log Z.
std::optional<Recognizer> energy_recognizer(const Fitted& model,
                                            const RecognitionRequest& request) {
  const Hierarchy hierarchy = hierarchy_in(model.parameters, model.settings);
  const bool activities = request.output == "activities";
  const bool likelihood = request.output == "log-likelihood";
  if (!activities && !likelihood && request.output != "energy") return std::nullopt;
  const double log_partition =
      likelihood ? estimate_log_partition(model, request.samples_or_usual()) : 0;
  const auto apply = [=, layer = *request.layer](const Examples& rows) -> Examples {
    Landscape landscape;
    landscape.ascend(hierarchy, rows.values, true);
    if (activities) return {.values = landscape[layer - 1].output};
    const std::vector<double> energies = landscape.energies(hierarchy, rows.values);
    Matrix column(rows.count(), 1);
    for (size_t r = 0; r < rows.count(); ++r)
      *column[r] =
          float((energies[r] + rows.cost_offset(r) + log_partition) * (likelihood ? -1 : 1));
    return {.values = column};
  };
  return Recognizer{activities ? hierarchy.layers[request.layer - 1].weights.cols : 1, apply,
                    likelihood};
}

LikelihoodMeter energy_likelihoods(const Fitted& model, Auto<size_t> samples) {
  return [scores = model.recognizer({"log-likelihood", {}, samples})](const Examples& rows) {
    std::vector<RowLikelihood> found;
    for (const float nats : without_padding(scores.apply(rows).values)) found.push_back({nats});
    return found;
  };
}

// A unit matters if its output, which is in nats, varies by a hundredth.
LayerUnits energy_units(const Fitted& model, size_t layer) {
  const ConstView weights = model.parameters[layer_array(layer - 1, "weights")];
  return {transpose(weights), std::vector(weights.cols, 100.0), true};
}

}  // namespace

const Family& energy_family() {
  static const Family kFamily{
      .name = "energy",
      .title = "the energy model",
      .input = Input::reals,
      .figures = {{"score_matching_loss", {Better::lower}},
                  {"score_matching_loss_stderr", {Better::lower}},
                  {"log_likelihood_low", {Better::higher, true}},
                  {"log_likelihood_of_raw_data", {Better::higher, true, false}},
                  {"log_partition_stderr", {Better::lower, true}}},
      .options = energy_options(),
      .defaults = {{"batch",
                    {"128 patches, or 512 rows, or 256 for the likelihood",
                     WHEN(fits_likelihood(s) ? "256" : (is_on_patches(s) ? "128" : "512"))}},
                   {"eval-every",
                    {"auto for the likelihood on a table",
                     WHEN(fits_a_table(s) ? "auto" : std::to_string(usual_eval_period(s)))}},
                   {"rate", {"by layer and data", usual_energy_rate}},
                   {"decay",
                    {"one-cycle for the likelihood on a table, else second-half",
                     WHEN(fits_a_table(s) ? "one-cycle" : "second-half")}}},
      .fixed_at_birth = {"nonlinearity", "epsilon"},
      .usual_depth =
          WHEN(size_t{energy_of(s).training == Training::joint && !fits_likelihood(s) ? 1U : 2U}),
      .choose_from_data = size_hierarchy_to_data,
      .advise_search = advise_energy_search,
      .arrays = energy_arrays,
      .make_trainer = make_energy_trainer,
      .stage_starts = energy_stage_starts,
      .criterion = energy_criterion,
      .plan_evaluation =
          [](const Fitted& model, const Examples& examples, const EvaluationRequest& request) {
            return plan_energy_evaluation(hierarchy_in(model.parameters, model.settings),
                                          model.profile, model.settings.data.seed, examples,
                                          request);
          },
      .complete_request = complete_energy_request,
      .likelihoods = energy_likelihoods,
      .sample = draw_by_annealing,
      .recognizer = energy_recognizer,
      .units = energy_units,
      .pictures = energy_pictures};
  return kFamily;
}

}  // namespace helmholtz
