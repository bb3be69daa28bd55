#include "models/energy/energy_family.h"

#include "models/energy/annealing.h"
#include "models/energy/landscape.h"
#include "models/energy/likelihood.h"
#include "settings/values.h"

#define ENERGY(member) FIELD(template own<EnergySettings>().member)

namespace helmholtz {
namespace {

bool is_greedy(const Settings& s) { return energy_of(s).training == Training::greedy; }
bool is_on_patches(const Settings& s) { return is_photographs(s.data.train); }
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
    list.emplace_back(carried ? "orthogonal:2" : (pools ? "sum:3" : "norm:2"));
  }
  return fmt::format("{}", fmt::join(list, "/"));
}

std::string usual_energy_rate(const Settings& s) {
  if (s.model.optimizer.kind == Optimizer::momentum) return "0.001";
  const bool pools =
      s.model.depth() > 1 && energy_of(s).constraint[1].kind == Constraint::Kind::sum;
  return fmt::format("{}/{}", is_on_patches(s) ? 0.01 : 0.005, pools ? 0.002 : 0.005);
}

OptionTable energy_options() {
  return {
      {Section::method,
       {{"training", in_field(ENERGY(training), choice<Training>({"joint", "frozen", "greedy"})),
         "joint",
         "All layers at once, each on the frozen ones below, or each in its own input's space"}}},
      {Section::layers,
       {{"nonlinearity",
         in_field(ENERGY(nonlinearity), per_layer(choice<Nonlinearity>({"student-t", "asinh"})),
                  depth_of),
         {"student-t/asinh; asinh for greedy training",
          WHEN(is_greedy(s) ? "asinh" : "student-t/asinh")},
         "Of each layer"},
        {"constraint",
         in_field(ENERGY(constraint), per_layer(constraint()), depth_of),
         {"sum:3 for asinh on student-t, orthogonal:2 under a greedy layer, else norm:2",
          usual_constraints},
         "On each unit's weights: none, norm:X, sum:X (also non-negative) or orthogonal:X"},
        {"epsilon",
         in_field(ENERGY(epsilon), number(0, 1e3)),
         {"0.5 under asinh, else 0.05 for patches and 0.001 for tables",
          WHEN(starts_with_asinh(s) ? "0.5" : (is_on_patches(s) ? "0.05" : "0.001"))},
         "The factor on the squared input in the energy"},
        {"learn-epsilon",
         in_field(ENERGY(learn_epsilon), yes_or_no()),
         {"yes under asinh", WHEN(starts_with_asinh(s) ? "yes" : "no")},
         "Whether epsilon is learned with the first layer"}}},
      {Section::learning,
       {{"probes",
         in_field(ENERGY(probes), or_word("exact", count(1, 1000))),
         "1",
         "Random directions per example for the sliced loss, or 'exact'",
         {"to deep energy models that are not greedy",
          WHEN(s.model.depth() > 1 && !is_greedy(s))}}}}};
}

void size_hierarchy_to_data(Settings& settings, const Dataset& data) {
  for (Auto<size_t>& width : settings.model.hidden) width.settle(settings.data.dimensions);
  settings.model.steps.settle((is_on_patches(settings) ? 8000 : 6000) +
                              5000 * (settings.model.depth() - 1));
  check_hierarchy(settings);
  require_step_memory(settings, data.width, 1);
}

void complete_energy_request(const Fitted& /*model*/, EvaluationRequest& request) {
  if (request.exact) refuse("--exact applies only to the Helmholtz machine");
  request.samples.settle(256);
}

Examples draw_by_annealing(const Fitted& model, size_t count, Stream& stream) {
  constexpr size_t kTemperatures = 500;
  return {.values =
              anneal(hierarchy_in(model.parameters, model.settings), count, kTemperatures, stream)
                  .points};
}

// activities: each unit's output. energy: in nats. log-likelihood: minus the energy, less log Z.
std::optional<Recognizer> energy_recognizer(const Fitted& model,
                                            const RecognitionRequest& request) {
  const Hierarchy hierarchy = hierarchy_in(model.parameters, model.settings);
  const bool activities = request.output == "activities";
  const bool likelihood = request.output == "log-likelihood";
  if (!activities && !likelihood && request.output != "energy") return std::nullopt;
  const double log_partition = likelihood ? estimate_log_partition(model, request.samples) : 0;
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
                  {"log_likelihood_of_raw_data", {Better::higher, true, false}},
                  {"log_partition_stderr", {Better::lower, true}}},
      .options = energy_options(),
      .defaults = {{"batch", {"128 patches or 512 rows", WHEN(is_on_patches(s) ? "128" : "512")}},
                   {"rate", {"by layer and data", usual_energy_rate}},
                   {"decay", "second-half"}},
      .usual_depth = WHEN(size_t{energy_of(s).training == Training::joint ? 1U : 2U}),
      .choose_from_data = size_hierarchy_to_data,
      .arrays = [](const Settings& s,
                   size_t inputs) { return hierarchy_arrays(inputs, s.model.widths()); },
      .make_trainer = make_energy_trainer,
      .stage_starts = energy_stage_starts,
      .criterion = [](const Settings&) { return Criterion{"score_matching_loss"}; },
      .plan_evaluation =
          [](const Fitted& model, const Examples& examples, const EvaluationRequest& request) {
            return plan_energy_evaluation(hierarchy_in(model.parameters, model.settings),
                                          model.profile.whitening, model.settings.data.seed,
                                          examples, request);
          },
      .complete_request = complete_energy_request,
      .sample = draw_by_annealing,
      .recognizer = energy_recognizer,
      .units = energy_units,
      .pictures = energy_pictures};
  return kFamily;
}

}  // namespace helmholtz
