#include "settings/options.h"

#include <cmath>
#include <limits>

#include "core/figures.h"
#include "core/limits.h"
#include "settings/values.h"

#define FIELD(path) ([](auto& s) -> auto& { return s.path; })
#define WHEN(test) [](const Settings& s) { return test; }

namespace helmholtz {
namespace {

constexpr uint64_t kMaxSteps = 1'000'000'000'000;
constexpr uint64_t kMaxSeed = std::numeric_limits<int64_t>::max();

bool is_greedy(const Settings& s) { return s.model.energy.training == Training::greedy; }
bool is_online(const Settings& s) { return s.model.helmholtz.algorithm == Algorithm::wake_sleep; }
bool has_patches(const Settings& s) { return is_photographs(s.data.train); }
bool uses_bars(const Settings& s) {
  return s.data.train == kBars || s.data.valid == kBars || s.data.test == kBars;
}
bool uses_files(const Settings& s) {
  const auto is_file = [](const std::string& source) { return !source.empty() && source != kBars; };
  return s.data.train != kBars || is_file(s.data.valid) || is_file(s.data.test);
}
size_t depth(const Settings& s) { return s.model.hidden.size(); }
size_t rated_layers(const Settings& s) { return depth(s) + (is_energy(s) ? 0 : 1); }

Condition for_helmholtz() { return {"to the Helmholtz machine", WHEN(!is_energy(s))}; }
Condition for_energy() { return {"to the energy model", is_energy}; }

std::vector<Option> data_options() {
  const Condition bars{"to the bars generator", uses_bars};
  const Condition files{"to data from files", uses_files};
  const Condition grey{"with --binarize, unless --threshold is given",
                       WHEN(s.data.binarize > Binarize::threshold || std::isnan(s.data.threshold))};
  const Condition patches{"to a folder of photographs", has_patches};
  const auto optional_source = or_word("none", plain_text("SOURCE"));
  return {
      {"data",
       in_field(FIELD(data.train), plain_text("SOURCE")),
       "",
       "Training data: a file, FILE:NAME for an array inside one, a folder of photographs, or "
       "'bars'",
       {},
       Role::location},
      {"valid",
       in_field(FIELD(data.valid), optional_source),
       "none",
       "Validation data. With none, a file gives up some of its rows",
       {},
       Role::location},
      {"test",
       in_field(FIELD(data.test), optional_source),
       "none",
       "Test data, measured once at the end",
       {},
       Role::location},
      {"holdout",
       in_field(FIELD(data.holdout), number(0, 0.9)),
       "0.1",
       "The share of rows that become the validation split; 0 trains on all",
       {"to a file without --valid", WHEN(gives_up_rows(s.data))},
       Role::result,
       "0.1"},
      {"data-seed", in_field(FIELD(data.seed), count(0, kMaxSeed)), "0",
       "Fixes the validation split, patches, one-time binarization and the draws of evaluations"},
      {"header", in_field(FIELD(data.layout.header), auto_yes_or_no()), "auto",
       "Whether a text file's first row names the columns", files, Role::layout, "auto"},
      {"index", in_field(FIELD(data.layout.index), auto_yes_or_no()), "auto",
       "Whether a file's first column only labels the rows", files, Role::layout, "auto"},
      {"drop-columns",
       in_field(FIELD(data.layout.drop_columns), or_word("none", plain_text("A[/...]"))), "none",
       "Columns to leave out: names, numbers from 1, ranges such as 3-5, or 'last'", files},
      {"image-shape",
       in_field(FIELD(data.image), or_word("auto", image_shape())),
       "auto",
       "How pictures lay out an example",
       {},
       Role::operational},
      {"binarize",
       in_field(FIELD(data.binarize), choice<Binarize>({"none", "threshold", "once", "afresh"})),
       "none",
       "How grey values become bits: by a threshold, sampled once, or sampled at every visit",
       {"to a Helmholtz machine on data from files", WHEN(!is_energy(s) && uses_files(s))}},
      {"threshold",
       in_field(FIELD(data.threshold), or_word("auto", number(-1e30, 1e30), kNotANumber)),
       "auto",
       "Values above this become 1; auto takes half of white",
       {"with --binarize threshold", WHEN(s.data.binarize == Binarize::threshold)}},
      {"white",
       in_field(FIELD(data.white),
                or_word("columns", or_word("auto", number(1e-30, 1e30)), kWhiteByColumn)),
       "auto",
       "The grey value that stands for 1, or 'columns' for a scale for each; auto takes the "
       "largest in the training data, unless that would erase a column of a table",
       grey},
      {"bars-size", in_field(FIELD(data.bars.size), count(2, 64)), "16", "Pixels along a side",
       bars},
      {"bar-probability", in_field(FIELD(data.bars.bar_probability), number(0, 1)), "0.25",
       "Of each bar of the chosen orientation", bars},
      {"noise-probability", in_field(FIELD(data.bars.noise_probability), number(0, 1)), "0.25",
       "Of noise turning a pixel on", bars},
      {"shuffle-pixels", in_field(FIELD(data.bars.shuffle_pixels), yes_or_no()), "no",
       "Rearranges the pixels in one fixed random order", bars},
      {"final-examples", in_field(FIELD(data.final_examples), count(1, kMaxRows)), "100000",
       "Images drawn for the final evaluation", bars},
      {"patch-size", in_field(FIELD(data.patch_size), count(2, 128)), "12",
       "Pixels along the side of a patch", patches},
      {"patches", in_field(FIELD(data.patches), count(1, kMaxRows)), "400000",
       "Training patches to draw; a fortieth as many are held out", patches},
      {"max-image-side", in_field(FIELD(data.max_image_side), or_word("none", count(8, 1'000'000))),
       "none", "Scales larger photographs down to this many pixels", patches},
      {"dimensions", in_field(FIELD(data.dimensions), or_word("auto", count(1, kMaxWidth))), "auto",
       "Kept by whitening; auto keeps 70% for patches, and all that vary for tables", for_energy()},
      {"contrast",
       in_field(FIELD(data.contrast), number(0, 0.95)),
       {"0.5 for patches, 0 for tables", WHEN(has_patches(s) ? "0.5" : "0")},
       "Divides each whitened example by its RMS to this power",
       for_energy()},
  };
}

// 'auto' leaves the widths to the data, but the lists below need to know the depth.
Value hidden_widths() {
  return {widths().syntax,
          [](Settings& s, std::string_view text) {
            const size_t energy_depth = s.model.energy.training == Training::joint ? 1 : 2;
            s.model.hidden = text == "auto" ? std::vector<size_t>(is_energy(s) ? energy_depth : 3)
                                            : widths().read(text);
          },
          WHEN(s.model.hidden.front() == 0 ? "auto" : widths().write(s.model.hidden))};
}

std::string usual_constraints(const Settings& s) {
  const PerLayer<Nonlinearity>& kinds = s.model.energy.nonlinearity;
  std::vector<std::string_view> list;
  for (size_t l = 0; l < depth(s); ++l) {
    const bool pools =
        l > 0 && kinds[l - 1] == Nonlinearity::student_t && kinds[l] == Nonlinearity::asinh;
    const bool carried = is_greedy(s) && l + 1 < depth(s);
    list.emplace_back(carried ? "orthogonal:2" : (pools ? "sum:3" : "norm:2"));
  }
  return fmt::format("{}", fmt::join(list, "/"));
}

bool starts_with_asinh(const Settings& s) {
  return s.model.energy.nonlinearity[0] == Nonlinearity::asinh;
}

std::vector<Option> model_options() {
  const auto biases = per_layer(number(-1e3, 1e3));
  return {
      {"training",
       in_field(FIELD(model.energy.training), choice<Training>({"joint", "frozen", "greedy"})),
       "joint",
       "All layers at once, each on the frozen ones below, or each in its own input's space",
       for_energy()},
      {"hidden", hidden_widths(), "auto", "Layer widths from the data upward"},
      {"initial-weights", in_field(FIELD(model.helmholtz.initial_weights), number(0, 1e3)), "1",
       "Their standard deviation times the root of the two layers' total width", for_helmholtz()},
      {"data-bias", in_field(FIELD(model.helmholtz.data_bias), choice<DataBias>({"zero", "mean"})),
       "mean", "The data layer's first biases: zero, or those that fit the training rows' means",
       for_helmholtz()},
      {"hidden-bias", in_field(FIELD(model.helmholtz.hidden_bias), biases, depth), "-3",
       "The hidden layers' first generative biases", for_helmholtz()},
      {"recognition-bias", in_field(FIELD(model.helmholtz.recognition_bias), biases, depth), "-3",
       "Their first recognition biases", for_helmholtz()},
      {"nonnegative-every", in_field(FIELD(model.helmholtz.nonnegative_every), count(0, kMaxSteps)),
       "0", "Sets negative generative weights into the data to zero every N steps; 0 never does",
       for_helmholtz()},
      {"nonlinearity",
       in_field(FIELD(model.energy.nonlinearity),
                per_layer(choice<Nonlinearity>({"student-t", "asinh"})), depth),
       {"student-t/asinh; asinh for greedy training",
        WHEN(is_greedy(s) ? "asinh" : "student-t/asinh")},
       "Of each layer",
       for_energy()},
      {"constraint",
       in_field(FIELD(model.energy.constraint), per_layer(constraint()), depth),
       {"sum:3 for asinh on student-t, orthogonal:2 under a greedy layer, else norm:2",
        usual_constraints},
       "On each unit's weights: none, norm:X, sum:X (also non-negative) or orthogonal:X",
       for_energy()},
      {"epsilon",
       in_field(FIELD(model.energy.epsilon), number(0, 1e3)),
       {"0.5 under asinh, else 0.05 for patches and 0.001 for tables",
        WHEN(starts_with_asinh(s) ? "0.5" : (has_patches(s) ? "0.05" : "0.001"))},
       "The factor on the squared input in the energy",
       for_energy()},
      {"learn-epsilon",
       in_field(FIELD(model.energy.learn_epsilon), yes_or_no()),
       {"yes under asinh", WHEN(starts_with_asinh(s) ? "yes" : "no")},
       "Whether epsilon is learned with the first layer",
       for_energy()},
  };
}

Value optimizer() {
  Value value = in_field(FIELD(model.optimizer.kind),
                         choice<Optimizer>({"sgd", "momentum", "adam", "natural"}));
  value.read = [read = value.read](Settings& s, std::string_view text) {
    read(s, text);
    if (s.model.optimizer.kind == Optimizer::natural && !is_energy(s)) {
      refuse("'natural' is for the energy model");
    }
  };
  return value;
}

std::string usual_rate(const Settings& s) {
  if (!is_energy(s) && s.model.optimizer.kind != Optimizer::adam) return "0.01";
  if (!is_energy(s)) return fmt::format("{:.2g}", std::min(0.02, 0.001 * std::sqrt(s.model.batch)));
  if (s.model.optimizer.kind == Optimizer::momentum) return "0.001";
  const bool pools = depth(s) > 1 && s.model.energy.constraint[1].kind == Constraint::Kind::sum;
  return fmt::format("{}/{}", has_patches(s) ? 0.01 : 0.005, pools ? 0.002 : 0.005);
}

std::vector<Option> learning_options() {
  const Condition sampled{"to rws and vimco", WHEN(!is_online(s))};
  return {
      {"seed", in_field(FIELD(model.seed), count(0, kMaxSeed)), "1",
       "Fixes the first weights, the shuffles and every draw of training"},
      {"steps",
       in_field(FIELD(model.steps), or_word("auto", count(1, kMaxSteps))),
       "auto",
       "Steps per shard, over all stages",
       {},
       Role::extendable},
      {"batch",
       in_field(FIELD(model.batch), count(1, 1'000'000)),
       {"100; for the energy model 128 patches or 512 rows",
        WHEN(is_energy(s) ? (has_patches(s) ? "128" : "512") : "100")},
       "Examples per step and shard"},
      {"algorithm",
       in_field(FIELD(model.helmholtz.algorithm),
                choice<Algorithm>({"wake-sleep", "rws", "vimco"})),
       "rws", "The paper's rule, reweighted wake-sleep, or VIMCO", for_helmholtz()},
      {"samples", in_field(FIELD(model.helmholtz.samples), count(1, 100'000)), "5",
       "Importance samples per example", sampled},
      {"recognition-phase",
       in_field(FIELD(model.helmholtz.recognition_phase),
                choice<RecognitionPhase>({"wake", "sleep", "both"})),
       "wake",
       "When the recognition weights learn",
       {"to rws", WHEN(s.model.helmholtz.algorithm == Algorithm::rws)}},
      {"probes",
       in_field(FIELD(model.energy.probes), or_word("exact", count(1, 1000))),
       "1",
       "Random directions per example for the sliced loss, or 'exact'",
       {"to deep energy models that are not greedy",
        WHEN(is_energy(s) && depth(s) > 1 && !is_greedy(s))}},
      {"optimizer", optimizer(), "adam", "'natural' is for the energy model"},
      {"rate",
       in_field(FIELD(model.optimizer.rate), schedule(), rated_layers),
       {"for adam 0.001 times the root of the batch, else 0.01; for the energy model, by layer and "
        "data",
        usual_rate},
       "By layer and phase, as in '0.1/0.001 until 1e5 then 0.01'"},
      {"recognition-rate",
       in_field(FIELD(model.helmholtz.recognition_rate), or_word("same", schedule()), depth),
       "same", "A schedule of its own for the recognition weights", for_helmholtz()},
      {"decay",
       in_field(FIELD(model.optimizer.decay),
                choice<Decay>({"none", "cosine", "linear", "second-half"})),
       {"cosine; second-half for the energy model", WHEN(is_energy(s) ? "second-half" : "cosine")},
       "How the rate falls to zero. Only with 'none' can a run be extended"},
      {"momentum",
       in_field(FIELD(model.optimizer.momentum), number(0, 0.9999)),
       "0.9",
       "The decay of the gradient's running mean",
       {"to optimizers other than sgd", WHEN(s.model.optimizer.kind != Optimizer::sgd)}},
      {"weight-decay", in_field(FIELD(model.optimizer.weight_decay), number(0, 1e3)), "0",
       "Each step shrinks the weights by this times the rate"},
      {"lasso",
       in_field(FIELD(model.optimizer.lasso), or_word("auto", number(0, 1e3), -1.0)),
       {"auto for a Helmholtz machine with adam, else 0",
        WHEN(!is_energy(s) && s.model.optimizer.kind == Optimizer::adam ? "auto" : "0")},
       "Each step moves the weights towards zero by this times the rate; auto is 100 over the "
       "training rows, and from 1,100 rows down 2 over their root"},
      {"prior-rows",
       in_field(FIELD(model.helmholtz.prior_rows), or_word("auto", number(0, 1e6), -1.0)),
       {"auto with adam, else 0", WHEN(s.model.optimizer.kind == Optimizer::adam ? "auto" : "0")},
       "Made-up rows of the data's overall mean, which keep a rare column's probability from 0; "
       "auto fits their number to the data",
       {"to a Helmholtz machine that trains on a file",
        WHEN(!is_energy(s) && s.data.train != kBars)},
       Role::result,
       "0"},
  };
}

const char* usual_eval_every(const Settings& s) {
  if (s.edition > Edition::v0_2 && !is_energy(s) && s.data.train != kBars) return "auto";
  return s.model.batch == 1 ? "10000" : "1000";
}

Value edition() {
  Value value = in_field(FIELD(edition), choice<Edition>({"0.2", "0.3"}));
  value.read = [read = value.read](Settings& s, std::string_view text) {
    read(s, text);
    s.data.layout.guesses = s.edition == Edition::v0_2;
  };
  return value;
}

std::vector<Option> loop_options() {
  return {
      {"shards", in_field(FIELD(loop.shards), count(1, 1'000'000)), "1",
       "Parts of the data that train side by side. Ranks only carry them"},
      {"average-every",
       in_field(FIELD(loop.average_every), count(1, kMaxSteps)),
       {"1000 at batch 1, else 50", WHEN(s.model.batch == 1 ? "1000" : "50")},
       "Steps between averagings of the shards",
       {"with --shards of 2 or more", WHEN(s.loop.shards > 1)}},
      {"eval-every",
       in_field(FIELD(loop.eval_every), or_word("auto", count(0, kMaxSteps), kEvalEveryAuto)),
       {"10000 at batch 1, else 1000; auto for a Helmholtz machine on a file", usual_eval_every},
       "Steps between evaluations; 0 evaluates only at the end, and auto every 25 epochs if that "
       "is sooner than usual"},
      {"eval-examples",
       in_field(FIELD(loop.eval_examples), or_word("all", count(1, kMaxRows))),
       {"1000 of the generator's, else 2000",
        WHEN(validates_on_generator(s.data) ? "1000" : "2000")},
       "The most validation examples that an evaluation during training takes, or 'all'"},
      {"eval-samples",
       in_field(FIELD(model.helmholtz.eval_samples), count(1, 1'000'000'000)),
       {"1 for wake-sleep, else 25", WHEN(is_online(s) ? "1" : "25")},
       "Samples per example there. With more than 1, the likelihood picks the best parameters",
       for_helmholtz()},
      {"patience",
       in_field(FIELD(loop.patience), or_word("off", count(1, kMaxSteps))),
       "off",
       "Stops after this many evaluations without a gain",
       {"with --eval-every above 0 and a validation split",
        WHEN(s.loop.eval_every > 0 && has_validation(s.data))},
       Role::extendable},
      {"snapshot-every",
       in_field(FIELD(loop.snapshot_every), count(0, kMaxSteps)),
       "0",
       "Steps between copies of the parameters; 0 keeps none",
       {},
       Role::operational},
      {"checkpoint-every",
       in_field(FIELD(loop.checkpoint_every), or_word("auto", duration(), -1.0)),
       "auto",
       "Wall time between saves; auto is a minute, or more where saving is slow",
       {},
       Role::operational},
      {"max-time",
       in_field(FIELD(loop.max_time), or_word("none", duration())),
       "none",
       "Saves and leaves with status 75 after this wall time",
       {},
       Role::operational},
  };
}

}  // namespace

const std::vector<Option>& all_options() {
  static const std::vector<Option> kOptions = [] {
    std::vector<Option> options;
    const auto add = [&](const char* section, std::vector<Option> rows) {
      for (Option& row : rows) options.emplace_back(std::move(row)).section = section;
    };
    add("Family", {{"defaults",
                    edition(),
                    "0.3",
                    "The version whose defaults hold. A folder that has runs keeps theirs",
                    {},
                    Role::result,
                    "0.2"},
                   {"model", in_field(FIELD(model.family), choice<Family>({"helmholtz", "energy"})),
                    "helmholtz", "The Helmholtz machine or the Cooperative Energy Hierarchy"}});
    add("Data", data_options());
    add("Model", model_options());
    add("Learning", learning_options());
    add("Running", loop_options());
    return options;
  }();
  return kOptions;
}

std::vector<std::string> option_names() {
  std::vector<std::string> names;
  for (const Option& option : all_options()) names.push_back(option.name);
  return names;
}

const Option& find_option(std::string_view name) {
  const auto found = std::ranges::find(all_options(), name, &Option::name);
  if (found == all_options().end()) {
    refuse("there is no option '{}'{}", excerpt(name), suggestion(name, option_names()));
  }
  return *found;
}

}  // namespace helmholtz
